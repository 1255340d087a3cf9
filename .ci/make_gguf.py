"""Convert a SmolLM2 or SmolLM3 model from Hugging Face to an 8-bit GGUF file, without torch.

Usage: make_gguf.py REPO OUTPUT
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import gguf
import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

Weights = NDArray[np.float32]


class Family(NamedTuple):
    """What llama.cpp calls a kind of model and its way to split text, and how its repository is laid out."""

    architecture: gguf.MODEL_ARCH
    splitter: str
    sharded: bool
    template_file: str | None


FAMILIES = {
    "llama": Family(gguf.MODEL_ARCH.LLAMA, "smollm", sharded=False, template_file=None),
    "smollm3": Family(gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe", sharded=True, template_file="chat_template.jinja"),
}


def fetch(repo: str, name: str) -> bytes:
    return Path(hf_hub_download(repo, name)).read_bytes()


def read_tensors(repo: str, family: Family) -> Iterator[tuple[str, Weights]]:
    files = ["model.safetensors"]
    if family.sharded:
        files = sorted(set(json.loads(fetch(repo, "model.safetensors.index.json"))["weight_map"].values()))
    for file in files:
        yield from decode_tensors(memoryview(fetch(repo, file)))


def decode_tensors(data: memoryview) -> Iterator[tuple[str, Weights]]:
    """Read safetensors. numpy has no bfloat16, which is the top half of a float32."""
    body = 8 + int.from_bytes(data[:8], "little")
    for name, entry in json.loads(bytes(data[8:body])).items():
        if name == "__metadata__":
            continue
        if entry["dtype"] != "BF16":
            raise ValueError(f"{name} is {entry['dtype']}, and only BF16 is read")
        start, end = entry["data_offsets"]
        halves = np.frombuffer(data[body + start : body + end], dtype="<u2")
        yield name, (halves.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])


def interleave(weights: Weights, heads: int) -> Weights:
    """llama.cpp rotates neighbouring rows of a head, and transformers its two halves."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def add_model(out: gguf.GGUFWriter, repo: str, family: Family) -> None:
    config = json.loads(fetch(repo, "config.json"))
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    out.add_block_count(config["num_hidden_layers"])
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(heads["q_proj"])
    out.add_head_count_kv(heads["k_proj"])
    out.add_rope_freq_base(config["rope_theta"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    names = gguf.get_tensor_name_map(family.architecture, config["num_hidden_layers"])
    q8 = gguf.GGMLQuantizationType.Q8_0
    for name, weights in read_tensors(repo, family):
        if (layer := name.split(".")[-2]) in heads:
            weights = interleave(weights, heads[layer])
        target = names.get_name(name, try_suffixes=(".weight",))
        if weights.ndim == 1:
            out.add_tensor(target, weights)
        else:
            out.add_tensor(target, gguf.quantize(weights, q8), raw_dtype=q8)


def add_tokenizer(out: gguf.GGUFWriter, repo: str, family: Family) -> None:
    tokenizer = json.loads(fetch(repo, "tokenizer.json"))
    vocab: dict[str, int] = tokenizer["model"]["vocab"]
    kinds: dict[str, gguf.TokenType] = {}
    for added in tokenizer["added_tokens"]:
        vocab[added["content"]] = added["id"]
        kinds[added["content"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    tokens = sorted(vocab, key=vocab.__getitem__)
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre(family.splitter)
    out.add_token_list(tokens)
    out.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    out.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    out.add_add_bos_token(False)
    if family.template_file:
        out.add_chat_template(fetch(repo, family.template_file).decode())
    else:
        out.add_chat_template(json.loads(fetch(repo, "tokenizer_config.json"))["chat_template"])


def main(repo: str, output: Path) -> None:
    partial = output.with_suffix(".part")
    family = FAMILIES[json.loads(fetch(repo, "config.json"))["model_type"]]
    out = gguf.GGUFWriter(partial, gguf.MODEL_ARCH_NAMES[family.architecture])
    out.add_name(repo)
    add_model(out, repo, family)
    add_tokenizer(out, repo, family)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()
    partial.rename(output)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))

# shellcheck shell=bash
# A real model for the live tests: llama.cpp, and SmolLM2-135M-Instruct
# (Hugging Face, Apache-2.0) converted to GGUF.

if [ ! -x "$PALYRA_CI_CACHE/llama/bin/llama-server" ]; then
	micromamba create -q -y -p "$PALYRA_CI_CACHE/llama" -c conda-forge 'llama.cpp=*=cpu*'
fi

export PALYRA_TEST_GGUF="$PALYRA_CI_CACHE/SmolLM2-135M-Instruct.gguf"
if [ ! -f "$PALYRA_TEST_GGUF" ]; then
	python3 -m pip install -q --upgrade --target "$PALYRA_CI_CACHE/gguf-python" gguf numpy huggingface_hub
	PYTHONPATH="$PALYRA_CI_CACHE/gguf-python" HF_HOME="$PALYRA_CI_CACHE/huggingface" \
		python3 .ci/make_gguf.py "$PALYRA_TEST_GGUF"
fi

# Only llama-server joins PATH, so the environment's other programs hide none of the system's.
mkdir -p "$PALYRA_CI_CACHE/llama-path"
ln -sfn "$PALYRA_CI_CACHE/llama/bin/llama-server" "$PALYRA_CI_CACHE/llama-path/llama-server"
export PATH="$PALYRA_CI_CACHE/llama-path:$PATH"

# shellcheck shell=bash
# A real model for the tests: llama.cpp, and SmolLM2-135M-Instruct (Hugging Face, Apache-2.0), which only answers.

# conda_program installs a CPU build from conda-forge. Only the program itself joins PATH, so that
# its environment's others hide none of the system's.
conda_program() { # ENVIRONMENT PACKAGE PROGRAM
	if [ ! -x "$PALYRA_CI_CACHE/$1/bin/$3" ]; then
		micromamba create -q -y -p "$PALYRA_CI_CACHE/$1" -c conda-forge "$2=*=cpu*"
	fi
	mkdir -p "$PALYRA_CI_CACHE/llama-path"
	ln -sfn "$PALYRA_CI_CACHE/$1/bin/$3" "$PALYRA_CI_CACHE/llama-path/$3"
}

# smollm_gguf downloads the model that a file is named after, and converts it.
smollm_gguf() { # FILE
	if [ ! -f "$1" ]; then
		python3 -m pip install -q --upgrade --target "$PALYRA_CI_CACHE/gguf-python" gguf numpy huggingface_hub
		PYTHONPATH="$PALYRA_CI_CACHE/gguf-python" HF_HOME="$PALYRA_CI_CACHE/huggingface" \
			python3 .ci/make_gguf.py "HuggingFaceTB/$(basename "$1" .gguf)" "$1"
	fi
}

export PATH="$PALYRA_CI_CACHE/llama-path:$PATH"
export PALYRA_TEST_GGUF="$PALYRA_CI_CACHE/SmolLM2-135M-Instruct.gguf"
conda_program llama llama.cpp llama-server
smollm_gguf "$PALYRA_TEST_GGUF"

# shellcheck shell=bash
# What `task test:live` and `task bench:jobs` add to the tests' set-up: Ollama, and a model large enough to call tools.
. .ci/setup.d/llama.sh

# LIVE_MODEL may name SmolLM3-3B, which does better and is slower.
export PALYRA_TEST_LIVE_GGUF="$PALYRA_CI_CACHE/${LIVE_MODEL:-SmolLM2-1.7B-Instruct}.gguf"
conda_program ollama ollama ollama
smollm_gguf "$PALYRA_TEST_LIVE_GGUF"

# shellcheck shell=bash
# The real embedding model: sentence-transformers/all-MiniLM-L6-v2 (Hugging Face, Apache-2.0).

export PALYRA_TEST_EMBED_MODEL="$PALYRA_CI_CACHE/all-MiniLM-L6-v2"
for embed_file in config.json vocab.txt model.safetensors; do
	if [ ! -f "$PALYRA_TEST_EMBED_MODEL/$embed_file" ]; then
		curl -fsSL --retry 3 --max-time 600 --create-dirs -o "$PALYRA_TEST_EMBED_MODEL/$embed_file.part" \
			"${HF_ENDPOINT:-https://huggingface.co}/sentence-transformers/all-MiniLM-L6-v2/resolve/main/$embed_file" &&
			mv "$PALYRA_TEST_EMBED_MODEL/$embed_file.part" "$PALYRA_TEST_EMBED_MODEL/$embed_file"
	fi
done

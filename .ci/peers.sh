# shellcheck shell=bash
# The agents that Palyra is raced against, as published. Source it after env.sh.
. .ci/setup.d/node.sh
peers="$PALYRA_CI_CACHE/peers"
npm_peers=(@openai/codex@0.169.0 opencode-ai@1.18.33 @mariozechner/pi-coding-agent@0.73.1)
conda_peers=(crush=0.46.1 ripgrep) # OpenCode and pi would download ripgrep
if [ "$(cat "$peers/installed" 2>/dev/null)" != "${npm_peers[*]} ${conda_peers[*]}" ]; then
	rm -rf "$peers"
	npm install --silent --no-audit --no-fund --prefix "$peers/npm" "${npm_peers[@]}"
	micromamba create -q -y -p "$peers/conda" -c conda-forge "${conda_peers[@]}"
	echo "${npm_peers[*]} ${conda_peers[*]}" >"$peers/installed"
fi
export PATH="$peers/npm/node_modules/.bin:$peers/conda/bin:$PATH"

# The TUI's end-to-end test drives the binary in tmux.
if ! command -v tmux >/dev/null; then
  if [ "$(id -u)" = 0 ]; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends tmux >/dev/null
  else
    [ -x "$PALYRA_CI_CACHE/tmux/bin/tmux" ] || micromamba create -q -y -p "$PALYRA_CI_CACHE/tmux" -c conda-forge tmux
    export PATH="$PATH:$PALYRA_CI_CACHE/tmux/bin"
  fi
fi

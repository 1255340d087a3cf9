# The completion scripts are tried in their shells, and the docs' examples use jq.
if [ "$(id -u)" = 0 ]; then
  apt_need zsh zsh
  apt_need fish fish
  apt_need jq jq
fi

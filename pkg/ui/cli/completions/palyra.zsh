#compdef palyra
# Completion for palyra. In ~/.zshrc, after compinit: source <(palyra completion zsh)
_palyra() {
	local -a found
	found=(${(f)"$(palyra __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
	if (( $#found )); then
		found=("${(@)found/$'\t'/:}")
		_describe palyra found
	else
		_files
	fi
}
if [[ $funcstack[1] == _palyra ]]; then
	_palyra "$@"
else
	compdef _palyra palyra
fi

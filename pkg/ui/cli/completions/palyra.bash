# Completion for palyra. In ~/.bashrc: source <(palyra completion bash)
_palyra() {
	local name
	COMPREPLY=()
	while IFS=$'\t' read -r name _; do
		COMPREPLY+=("$name")
	done < <(palyra __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _palyra palyra

# Completion for palyra. Install it with: palyra completion fish > ~/.config/fish/completions/palyra.fish
function __palyra_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l found (palyra __complete $words[2..] "$current" 2>/dev/null)
    if set -q found[1]
        printf '%s\n' $found
    else
        __fish_complete_path "$current"
    end
end
complete -c palyra -f -a '(__palyra_complete)'

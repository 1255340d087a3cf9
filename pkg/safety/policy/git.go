package policy

import (
	"slices"
	"strings"
)

// gitCommand splits git's arguments at the subcommand.
func gitCommand(args []word) (global []word, sub string, rest []word) {
	for i := 0; i < len(args); i++ {
		switch w := args[i]; {
		case has("-C -c --git-dir --work-tree --namespace", w.text):
			i++
		case !w.option() && w.plain():
			return args[:i], w.text, args[i+1:]
		case !w.option():
			return args[:i], "", nil
		}
	}
	return args, "", nil
}

// gitWrites reports whether a git command needs to write to .git.
func gitWrites(args []word) bool {
	_, sub, rest := gitCommand(args)
	given := func(names string) bool {
		return slices.ContainsFunc(rest, func(w word) bool { return has(names, w.text) })
	}
	switch sub {
	case "apply":
		return given("--index --cached --3way -3")
	case "branch", "tag", "stash", "remote", "config", "worktree", "submodule", "reflog", "notes", "symbolic-ref", "sparse-checkout":
		return !gitLists(sub, rest)
	}
	return has(`add am bisect checkout cherry-pick clone commit commit-tree fetch filter-branch gc init maintenance merge mv pack-refs
		prune pull push read-tree rebase repack replace reset restore revert rm switch update-index update-ref write-tree`, sub)
}

// GitUndo is how much of git's work undo takes back.
type GitUndo int

// The values of GitUndo.
const (
	GitNone GitUndo = iota
	// GitHistory is for a workspace that is a part of its work tree: git could not switch or merge the rest.
	GitHistory
	GitAll
)

// covers reports whether a git command that writes changes only data which undo takes back. Those that
// clear out objects do not count, since undo may have to leave a repository alone.
func (u GitUndo) covers(args []word) bool {
	_, sub, rest := gitCommand(args)
	switch {
	case u == GitNone:
		return false
	case sub == "config":
		rest = slices.DeleteFunc(slices.Clone(rest), func(w word) bool { return has("--local set", w.text) })
		return len(rest) == 2 && rest[0].plain() && has("user.name user.email", rest[0].text)
	case has("switch checkout", sub) && len(rest) == 2 && has("-b -c", rest[0].text):
		return true
	case has("add branch clone commit commit-tree fetch init mv notes rm tag update-index update-ref write-tree", sub):
		return true
	}
	return u == GitAll && has("am apply bisect checkout cherry-pick merge pull read-tree rebase reset restore revert stash switch symbolic-ref", sub)
}

// gitLists reports whether a subcommand that can write is only asked to list.
func gitLists(sub string, args []word) bool {
	operands := slices.DeleteFunc(slices.Clone(args), word.option)
	onlyOptions := func(names string) bool {
		return !slices.ContainsFunc(args, func(w word) bool {
			name, _, _ := strings.Cut(w.text, "=")
			return w.dynamic && w.text == "" || w.option() && !has(names, name)
		})
	}
	first := ""
	if len(args) > 0 {
		first = args[0].text
	}
	switch sub {
	case "branch", "tag":
		const filters = "-l --list --contains --merged --no-merged --points-at"
		return onlyOptions(filters+" -a -r -v -vv -n --all --remotes --show-current --sort --format") && (len(operands) == 0 || has(filters, first))
	case "config":
		if has("-f --file", first) && len(args) > 2 && args[1].plain() {
			return gitLists(sub, args[2:])
		}
		// After the first operand, git takes an option for a value.
		options := args[:max(0, slices.IndexFunc(args, func(w word) bool { return !w.option() }))]
		gets := slices.ContainsFunc(options, func(w word) bool { return has("--get --get-all --get-regexp", w.text) })
		const shaping = " --local --global --system --file --show-origin --show-scope --name-only --type --bool --int --path -z --null"
		return onlyOptions("-l --list --get --get-all --get-regexp"+shaping) &&
			(len(operands) == 0 || len(operands) == 1 && strings.Contains(operands[0].text, ".") || has("get list", first) || gets)
	case "remote":
		return len(operands) == 0 || has("get-url show", first)
	case "stash":
		return has("list show", first)
	case "reflog":
		return !slices.ContainsFunc(operands, func(w word) bool { return !w.plain() || has("expire delete drop write", w.text) })
	case "symbolic-ref":
		return len(operands) == 1 && onlyOptions("--short -q")
	}
	return has("list status show", first) || sub == "submodule" && (len(args) == 0 || first == "summary")
}

// gitReadOptions neither write a file, nor read one outside the repository, nor run a program.
const gitReadOptions = `-- -a -b -c -E -e -F -i -l -L -M -n -p -q -r -s -sb -u -uall -uno -v -vv -w -z --abbrev --abbrev-commit --abbrev-ref
	--after --all --always --author --before --branch --branches --cached --check --color --contains --count --date --decorate
	--diff-filter --dirty --error-unmatch --exclude-standard --exit-code --first-parent --follow --format --graph --grep --ignored --is-inside-work-tree
	--list --max-count --merged --name-only --name-status --no-color --no-ext-diff --no-merged --no-merges --no-patch --numstat --oneline
	--others --patch --porcelain --pretty --quiet --reverse --short --shortstat --show-current --show-toplevel --since --sort
	--staged --stat --summary --tags --unified --until --untracked-files --verify --word-diff`

func gitReads(args []word) (reading, bool) {
	global, sub, rest := gitCommand(args)
	if slices.ContainsFunc(global, func(w word) bool { return w.text != "--no-pager" }) {
		return reading{}, false
	}
	lists := has("branch tag stash reflog", sub) && gitLists(sub, rest)
	if !lists && !has("status diff log show blame grep check-ignore ls-files ls-tree rev-parse rev-list describe shortlog merge-base", sub) {
		return reading{}, false
	}
	out := reading{files: []word{{text: "."}}, recursive: sub == "grep", names: has("check-ignore ls-files", sub)}
	for _, w := range rest {
		if !w.option() {
			out.files = append(out.files, w)
			if _, file, ok := strings.Cut(w.text, ":"); ok { // REVISION:PATH
				out.files = append(out.files, word{text: file})
			}
			continue
		}
		name, _, _ := strings.Cut(w.text, "=")
		if short := strings.TrimRight(name, "0123456789"); !w.plain() || !has(gitReadOptions, name) && !has("- -n -U", short) {
			return reading{}, false
		}
	}
	return out, true
}

package policy

import (
	"slices"
	"strings"
)

// startsWith reports whether a command starts with exactly an allow rule's words.
func startsWith(words []word, prefix string) bool {
	want := strings.Fields(prefix)
	if len(want) == 0 || len(words) < len(want) {
		return false
	}
	return slices.EqualFunc(want, words[:len(want)], func(want string, w word) bool { return w.plain() && wildcard(want, w.text) })
}

// resembles reports whether a command is one that a deny or ask rule means. It
// looks past the program's folder and past options, and finds the rule's own
// options in any order. If guess is set, a word that is not known yet matches.
func resembles(words []word, prefix string, guess bool) bool {
	want := strings.Fields(prefix)
	if len(want) == 0 || len(words) == 0 {
		return false
	}
	if !words[0].plain() {
		return guess
	}
	if !wildcard(want[0][strings.LastIndexByte(want[0], '/')+1:], nameOf(words)) {
		return false
	}
	var operands []string
	for _, text := range want[1:] {
		if !(word{text: text}).option() {
			operands = append(operands, text)
		} else if !hasOption(words[1:], text, guess) {
			return false
		}
	}
	return leadsWith(words[1:], operands, guess)
}

func hasOption(args []word, option string, guess bool) bool {
	if guess && slices.ContainsFunc(args, func(w word) bool { return w.dynamic && (w.text == "" || w.text[0] == '-') }) {
		return true
	}
	letters := ""
	for _, w := range args {
		if name, _, _ := strings.Cut(w.text, "="); wildcard(option, name) || wildcard(option, w.text) {
			return true
		}
		if w.option() && w.text[1] != '-' {
			letters += w.text[1:]
		}
	}
	return option[1] != '-' && !strings.ContainsFunc(option[1:], func(c rune) bool { return !strings.ContainsRune(letters, c) })
}

// leadsWith reports whether the first operands are these. A word after an option may be its value.
func leadsWith(args []word, operands []string, guess bool) bool {
	mayBeValue := false
	for _, w := range args {
		switch {
		case len(operands) == 0:
			return true
		case !w.dynamic && wildcard(operands[0], w.text):
			operands = operands[1:]
		case guess && !w.plain():
			return true
		case !w.option() && !mayBeValue:
			return false
		}
		mayBeValue = w.option() && !strings.Contains(w.text, "=")
	}
	return len(operands) == 0
}

// grantPrefix returns the first words of a command, if they say what it does
// well enough to be granted for any arguments.
func grantPrefix(words []word) string {
	n := 2
	if len(words) < n || !has("git go cargo npm pnpm yarn bun pip pip3 uv poetry bundle make task just dotnet mvn gradle", words[0].text) {
		return ""
	}
	if has("run mod", words[1].text) {
		n = 3
	}
	if len(words) < n || has("config exec x dlx tool rebase bisect submodule filter-branch clone env", words[1].text) || isDrastic(words) {
		return ""
	}
	for _, w := range words[:n] {
		if !w.plain() || w.option() || w.text == "" || strings.ContainsAny(w.text, "* \t\n=") {
			return ""
		}
	}
	return joinWords(words[:n])
}

// isDrastic reports whether a command is known to destroy data, publish it, take
// more rights, or turn an everyday command into one that runs any program.
func isDrastic(words []word) bool {
	return slices.ContainsFunc([]string{
		"sudo", "doas", "su", "dd", "mkfs*", "shred", "rm -r", "rm -R", "npm publish", "cargo publish",
		"git push --force*", "git push -f", "git push --delete", "git push -d", "git push --mirror", "git push * +*", "git push * :*",
		"git reset --hard", "git clean", "git --upload-pack", "git --receive-pack", "git --exec", "go -exec", "go -toolexec",
	}, func(prefix string) bool { return resembles(words, prefix, false) })
}

package policy

import (
	"slices"
	"strings"
)

// wrapped is what a command runs in its turn.
type wrapped struct {
	commands [][]word
	// source is shell code that it runs.
	source string
	// transparent means that it does nothing besides.
	transparent bool
	// opaque means that it changes how its commands run, or feeds them more words.
	opaque bool
}

// wrapperSyntax returns a wrapper's options without a value and with one, and
// how many operands come before its command.
func wrapperSyntax(name string) (flags, valued string, operands int, ok bool) {
	switch name {
	case "command", "builtin", "exec", "setsid", "nohup", "time", "busybox":
	case "env":
		flags, valued = "-i --ignore-environment", "-u --unset"
	case "nice", "ionice":
		valued = "-n -c"
	case "stdbuf":
		flags, valued = "-oL -eL -o0 -e0", "-i -o -e"
	case "timeout":
		flags, valued, operands = "--foreground --preserve-status", "-k -s --signal --kill-after", 1
	case "flock", "taskset", "chroot", "chrt":
		operands = 1
	case "sudo", "doas":
		valued = "-u -g -C -D -h -p -R -T -U"
	case "xargs":
		valued = "-a -d -E -I -L -n -P -s"
	case "watch", "strace", "ltrace", "unshare", "npx":
		valued = "-n -o -e"
	default:
		return "", "", 0, false
	}
	return flags, valued, operands, true
}

// unwrap finds the commands that a command would run.
func unwrap(words []word) wrapped {
	switch name := nameOf(words); {
	case has("sh bash dash zsh ksh su", name):
		return unwrapShell(name, words)
	case name == "eval" || name == "trap":
		if slices.ContainsFunc(words, func(w word) bool { return w.dynamic }) {
			return wrapped{commands: [][]word{{{dynamic: true}}}}
		}
		return wrapped{source: joinWords(words[1:])}
	case name == "find":
		return unwrapFind(words)
	case name == "command" && len(words) > 1 && has("-v -V", words[1].text):
		return wrapped{}
	default:
		return unwrapPrefix(name, words)
	}
}

func unwrapPrefix(name string, words []word) wrapped {
	flags, valued, operands, ok := wrapperSyntax(name)
	if !ok {
		return wrapped{}
	}
	u := wrapped{transparent: has("command builtin exec env nice stdbuf timeout time", name)}
	rest := words[1:]
options:
	for ; len(rest) > 0 && rest[0].plain(); rest = rest[1:] {
		w := rest[0]
		variable, _, assigns := strings.Cut(w.text, "=")
		switch {
		case w.text == "--" || has(flags, w.text):
		case has(valued, w.text) && len(rest) > 1:
			rest = rest[1:]
			u.transparent = u.transparent && rest[0].plain()
		case name == "env" && has("-S --split-string", w.text):
			return wrapped{source: joinWords(rest[1:])}
		case w.option():
			u.transparent = false
		case assigns:
			u.transparent = u.transparent && name == "env" && isHarmlessVariable(variable)
		case operands > 0:
			operands--
		default:
			break options
		}
	}
	if len(rest) == 0 {
		return wrapped{}
	}
	if name == "xargs" {
		rest = append(slices.Clone(rest), word{dynamic: true})
	}
	u.commands, u.opaque = [][]word{rest}, !u.transparent
	return u
}

// unwrapShell reads sh -c. Only a plain bash or sh adds nothing of its own.
func unwrapShell(name string, words []word) wrapped {
	for i, w := range words[1:] {
		if !w.option() || w.text[1] == '-' || !strings.Contains(w.text, "c") || i+2 >= len(words) {
			continue
		}
		if code := words[i+2]; code.plain() && !code.option() {
			return wrapped{source: code.text, transparent: has("sh bash", name) && w.text == "-c" && len(words) == 3 && !strings.Contains(code.text, "$'")}
		}
		return wrapped{commands: [][]word{{{dynamic: true}}}}
	}
	if !slices.ContainsFunc(words[1:], func(w word) bool { return !w.option() || w.text == "--version" }) { // it reads code from stdin
		return wrapped{commands: [][]word{{{dynamic: true}}}}
	}
	return wrapped{}
}

func unwrapFind(words []word) wrapped {
	u := wrapped{opaque: true}
	for i := 0; i < len(words); i++ {
		if !has("-exec -execdir -ok -okdir", words[i].text) {
			continue
		}
		var inner []word
		for i++; i < len(words) && words[i].text != ";" && words[i].text != "+"; i++ {
			w := words[i]
			if start, _, found := strings.Cut(w.text, "{}"); found {
				w = word{text: start, dynamic: true}
			}
			inner = append(inner, w)
		}
		u.commands = append(u.commands, inner)
	}
	return u
}

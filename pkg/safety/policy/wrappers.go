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
	case "command", "builtin", "setsid", "nohup", "busybox":
	case "exec":
		valued = "-a"
	case "time":
		valued = "-f -o --format --output"
	case "env":
		flags, valued = "- -i --ignore-environment", "-u --unset -C --chdir -a --argv0 -P"
	case "nice", "ionice":
		valued = "-n -c --adjustment --class --classdata"
	case "stdbuf":
		flags, valued = "-oL -eL -o0 -e0", "-i -o -e --input --output --error"
	case "timeout":
		flags, valued, operands = "--foreground --preserve-status", "-k -s --signal --kill-after", 1
	case "flock":
		valued, operands = "-w -E --wait --timeout --conflict-exit-code", 1
	case "taskset", "chroot", "chrt":
		operands = 1
	case "sudo", "doas":
		valued = "-u -g -C -D -h -p -R -T -U --user --group --close-from --chdir --host --prompt --chroot --command-timeout --other-user"
	case "xargs":
		valued = "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars --process-slot-var"
	case "watch", "strace", "ltrace", "unshare", "npx":
		valued = "-n -o -e --interval"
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
			return anything()
		}
		code := words[1:]
		if len(code) > 0 && code[0].text == "--" {
			code = code[1:]
		}
		if name == "trap" {
			code = code[:min(1, len(code))] // the rest are signals
		}
		return wrapped{source: joinWords(code)}
	case (name == "source" || name == ".") && len(words) > 1 && isPipe(words[1]):
		return anything()
	case name == "find":
		return unwrapFind(words)
	case name == "command" && len(words) > 1 && has("-v -V", words[1].text):
		return wrapped{}
	default:
		return unwrapPrefix(name, words)
	}
}

// anything is what a command runs if its code is not on the line.
func anything() wrapped { return wrapped{commands: [][]word{{{dynamic: true}}}} }

// isPipe reports whether a script's name may stand for another command's output.
func isPipe(script word) bool {
	return script.dynamic || script.text == "-" || script.text == "/dev/stdin" || strings.Contains(script.text, "/fd/")
}

// takesValue reports whether the next word belongs to an option, which may end a cluster such as -Eu.
func takesValue(valued string, w word) bool {
	for i := 1; w.option() && w.text[1] != '-' && i < len(w.text); i++ {
		if has(valued, "-"+w.text[i:i+1]) {
			return i == len(w.text)-1
		}
	}
	return has(valued, w.text)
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
		case takesValue(valued, w) && len(rest) > 1:
			rest = rest[1:]
			// The others write a file, or change the folder or the program that runs.
			u.transparent = u.transparent && rest[0].plain() && (has("nice stdbuf timeout", name) && has(valued, w.text) || has("-u --unset", w.text))
		case name == "env" && (strings.HasPrefix(w.text, "-S") || variable == "--split-string"):
			return wrapped{source: "env " + strings.TrimLeft(strings.TrimPrefix(joinWords(rest)[2:], "split-string"), "= ")}
		case name == "flock" && has("-c --command", w.text):
			return unwrapShell(name, append([]word{words[0]}, rest...))
		case w.option():
			u.transparent = false
		case assigns && name != "watch":
			u.transparent = u.transparent && name == "env" && isHarmlessVariable(variable)
		case operands > 0:
			operands--
		default:
			break options
		}
	}
	switch {
	case len(rest) == 0:
		return wrapped{}
	case name == "xargs":
		rest = append(slices.Clone(rest), word{dynamic: true})
	case name == "watch" && slices.ContainsFunc(rest, func(w word) bool { return strings.ContainsAny(w.text, " \n;|&") }):
		u.source = joinWords(rest) // it hands its words to a shell
	}
	u.commands, u.opaque = [][]word{rest}, !u.transparent
	return u
}

// unwrapShell reads sh -c. Only a plain bash or sh adds nothing of its own.
func unwrapShell(name string, words []word) wrapped {
	for i, w := range words[1:] {
		if !w.option() || w.text[1] == '-' && w.text != "--command" || !strings.Contains(w.text, "c") || i+2 >= len(words) {
			continue
		}
		if code := words[i+2]; code.plain() && !code.option() {
			return wrapped{source: code.text, transparent: has("sh bash", name) && w.text == "-c" && len(words) == 3 && !strings.Contains(code.text, "$'")}
		}
		return anything()
	}
	for i := 1; i < len(words); i++ { // without a script, it reads code from stdin
		switch w := words[i]; {
		case isPipe(w) || w.option() && w.text[1] != '-' && strings.Contains(w.text, "s"):
			return anything()
		case takesValue("-o -O +o +O --rcfile", w):
			i++
		case !w.option() || w.text == "--version":
			return wrapped{}
		}
	}
	return anything()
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

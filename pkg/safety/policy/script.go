package policy

import (
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// script is a command line, taken apart.
type script struct {
	steps []step
	// broken says why some of it could not be taken apart.
	broken string
	// dirs are the folders that the shell may be in by now. "" is one unknown.
	dirs []string
	// local means that the files are on this machine.
	local bool
	depth int
	// work counts the words and files looked at.
	work int
}

// step is a simple command, a redirection, or other syntax that does something.
type step struct {
	kind, text string
	// words are a command's, with wrappers taken off, or a redirection's target.
	words []word
	// access is a redirection's.
	access Access
	// opaque means that the words do not tell all that the step does.
	opaque bool
	// wrapper marks a command whose inner command is the next step.
	wrapper bool
	dirs    []string
}

func parseScript(line, dir string, local bool) *script {
	s := &script{dirs: []string{dir}, local: local}
	s.parse(line, "command")
	return s
}

func (s *script) parse(source, kind string) {
	const bytesInAWord = 64
	if !s.spend(len(source) / bytesInAWord) {
		return
	}
	if tooDeep(source) {
		s.broken = fmt.Sprintf("it nests more than %d deep (MaxNesting)", MaxNesting)
		return
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err != nil {
		s.broken = "it is not valid bash: " + err.Error()
		return
	}
	if strings.ContainsAny(source, "\r\x00") { // the parser skips these, and bash does not
		s.add(step{kind: kind, text: source, opaque: true})
	}
	w := walker{s, source, kind}
	w.walk(file)
}

// tooDeep is a rough bound that keeps the parser's recursion small.
func tooDeep(source string) bool {
	depth := 0
	for _, c := range []byte(source) {
		switch c {
		case '(', '{':
			if depth++; depth > MaxNesting {
				return true
			}
		case ')', '}', '\n':
			depth = max(0, depth-1)
		}
	}
	return false
}

func (s *script) add(st step) {
	if len(s.steps) >= MaxParts {
		s.broken = tooManyParts()
		return
	}
	st.dirs = s.dirs
	s.steps = append(s.steps, st)
}

// spend reports whether there is room for more work. Braces, globs and eval can
// make a short line stand for any amount of it.
func (s *script) spend(work int) bool {
	const wordsInAPart = 20
	if s.work += work; s.work > wordsInAPart*MaxParts {
		s.broken = tooManyParts()
		return false
	}
	return true
}

func tooManyParts() string { return fmt.Sprintf("it has more than %d parts (MaxParts)", MaxParts) }

// command adds a command, and each command that it would run.
func (s *script) command(st step) {
	if s.depth++; s.depth > MaxNesting {
		s.broken = fmt.Sprintf("it nests more than %d deep (MaxNesting)", MaxNesting)
	}
	defer func() { s.depth-- }()
	if s.depth > MaxNesting {
		return
	}
	u := unwrap(st.words)
	st.wrapper = u.transparent
	s.add(st)
	for _, words := range u.commands {
		s.command(step{kind: st.kind, text: joinWords(words), words: words, opaque: u.opaque})
	}
	if u.source != "" {
		s.parse(u.source, st.kind)
	}
	if name := nameOf(st.words); name == "cd" || name == "pushd" || name == "popd" {
		to := word{dynamic: true}
		if len(st.words) == 2 {
			to = st.words[1]
		}
		s.dirs = union(s.dirs, destinations(s.dirs, to))
	}
}

func isHarmlessDevice(name string) bool {
	return has("/dev/null /dev/stdin /dev/stdout /dev/stderr /dev/zero /dev/urandom /dev/fd/1 /dev/fd/2", name)
}

// isHarmlessVariable reports whether setting a variable leaves alone which code runs.
func isHarmlessVariable(name string) bool {
	return has(`LANG LC_ALL LC_COLLATE TZ CI NO_COLOR FORCE_COLOR TERM COLUMNS CGO_ENABLED GOOS GOARCH NODE_ENV RUST_BACKTRACE RUST_LOG
		GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_AUTHOR_DATE GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL GIT_COMMITTER_DATE`, name)
}

func isPlainVariable(text string) bool {
	name := strings.TrimPrefix(text, "$")
	if strings.HasPrefix(name, "{") {
		name = strings.TrimSuffix(name[1:], "}")
	}
	return syntax.ValidName(name) || name == "?"
}

// has reports whether name is in a list of names with spaces between them.
func has(list, name string) bool {
	for item := range strings.FieldsSeq(list) {
		if item == name {
			return true
		}
	}
	return false
}

package policy

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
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

func tooManyParts() string { return fmt.Sprintf("it has more than %d parts (MaxParts)", MaxParts) }

// walker walks the syntax of one piece of source.
type walker struct {
	*script
	source, kind string
}

func (w walker) walk(node syntax.Node) { syntax.Walk(node, w.visit) }

func (w walker) text(node syntax.Node) string {
	end := min(int(node.End().Offset()), len(w.source))
	return w.source[min(int(node.Pos().Offset()), end):end]
}

func (w walker) visit(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.Stmt:
		for _, r := range n.Redirs { // first, as they open before a cd takes effect
			w.redirect(r)
			w.walk(r)
		}
		if n.Cmd != nil {
			w.walk(n.Cmd)
		}
		return false
	case *syntax.BinaryCmd:
		if n.Op == syntax.AndStmt {
			w.chain(n)
			return false
		}
	case *syntax.CallExpr:
		w.call(n)
	case *syntax.CmdSubst:
		w.substitution(n.Stmts)
		return false
	case *syntax.ProcSubst:
		w.substitution(n.Stmts)
		return false
	case *syntax.ParamExp:
		if !isPlainVariable(w.text(n)) { // the other forms can assign, or evaluate a variable as code
			w.add(step{kind: "substitution", text: w.text(n), opaque: true})
		}
	case *syntax.ExtGlob, *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.TestClause, *syntax.DeclClause,
		*syntax.FuncDecl, *syntax.ForClause, *syntax.WhileClause, *syntax.CoprocClause:
		w.add(step{kind: w.kind, text: w.text(n), opaque: true})
	}
	return true
}

func (w walker) substitution(stmts []*syntax.Stmt) {
	w.kind = "substitution"
	for _, stmt := range stmts {
		w.walk(stmt)
	}
}

// chain walks a && b && c. Only there is it certain that a cd has worked.
func (w walker) chain(n *syntax.BinaryCmd) {
	links := []*syntax.Stmt{n.Y}
	for {
		left, ok := n.X.Cmd.(*syntax.BinaryCmd)
		if !ok || left.Op != syntax.AndStmt || n.X.Negated || len(n.X.Redirs) > 0 {
			break
		}
		n, links = left, append(links, left.Y)
	}
	var seen []string
	for _, link := range slices.Backward(append(links, n.X)) {
		before := w.dirs
		w.walk(link)
		seen = union(seen, w.dirs)
		if call, ok := link.Cmd.(*syntax.CallExpr); ok && !link.Negated && len(call.Args) == 2 && call.Args[0].Lit() == "cd" {
			w.dirs = destinations(before, w.word(call.Args[1]))
		}
	}
	w.dirs = seen
}

// destinations returns where cd may lead from each of dirs.
func destinations(dirs []string, to word) []string {
	var out []string
	for _, dir := range dirs {
		switch {
		case !to.plain() || strings.HasPrefix(to.text, "-") || dir == "" && !filepath.IsAbs(to.text):
			out = union(out, []string{""})
		case filepath.IsAbs(to.text):
			out = union(out, []string{filepath.Clean(to.text)})
		default:
			out = union(out, []string{filepath.Join(dir, to.text)})
		}
	}
	return out
}

// union keeps the set small by calling the rest unknown.
func union(a, b []string) []string {
	const most = 8
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
	if len(all) > most {
		return append([]string{""}, all[1:most]...)
	}
	return all
}

func (w walker) call(n *syntax.CallExpr) {
	st := step{kind: w.kind, text: w.text(n)}
	for _, a := range n.Assigns {
		st.opaque = st.opaque || a.Name == nil || a.Index != nil || a.Array != nil || !isHarmlessVariable(a.Name.Value)
	}
	for _, arg := range n.Args {
		st.words = append(st.words, w.words(arg)...)
	}
	w.command(st)
}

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

func (w walker) redirect(r *syntax.Redirect) {
	st := step{kind: "redirection", text: cmp.Or(w.text(r), r.Op.String()), words: []word{w.word(r.Word)}, access: Write}
	target := st.words[0]
	// {name}> assigns a variable, and bash makes a connection of /dev/tcp/HOST/PORT.
	st.opaque = r.N != nil && strings.HasPrefix(r.N.Value, "{") || strings.HasPrefix(target.text, "/dev/tcp/") || strings.HasPrefix(target.text, "/dev/udp/")
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc:
		st.words, st.text = nil, r.Op.String()+w.text(r.Word)
	case syntax.RdrIn:
		st.access = Read
	case syntax.DplIn, syntax.DplOut:
		if target.plain() && strings.Trim(target.text, "0123456789-") == "" {
			st.words = nil
		}
	}
	if target.plain() && isHarmlessDevice(target.text) {
		st.words = nil
	}
	w.add(st)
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

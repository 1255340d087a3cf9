package policy

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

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
		words := w.words(arg)
		if !w.spend(len(words)) {
			break
		}
		st.words = append(st.words, words...)
	}
	w.command(st)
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

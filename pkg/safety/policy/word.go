package policy

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/safety/sensitive"
)

// word is an argument, as far as it is known before the shell runs.
type word struct {
	// text has its quotes taken off. If the word is dynamic, it is the known start.
	text string
	// pattern is set if the word is a glob.
	pattern string
	dynamic bool
}

func (w word) plain() bool { return !w.dynamic && w.pattern == "" }

func (w word) option() bool { return len(w.text) > 1 && w.text[0] == '-' }

// nameOf returns the program that a command names, without its folder.
func nameOf(words []word) string {
	if len(words) == 0 || !words[0].plain() {
		return ""
	}
	return words[0].text[strings.LastIndexByte(words[0].text, '/')+1:]
}

func joinWords(words []word) string {
	var texts []string
	for _, w := range words {
		if w.dynamic {
			w.text += "…"
		}
		texts = append(texts, w.text)
	}
	return strings.Join(texts, " ")
}

// words expands a word's braces, if that makes only a few.
func (w walker) words(n *syntax.Word) []word {
	const most = 64
	split := &syntax.Word{Parts: slices.Clone(n.Parts)}
	if !strings.Contains(w.text(n), "{") || !syntax.SplitBraces(split) {
		return []word{w.word(n)}
	}
	var words []word
	for each, err := range expand.BracesSeq(nil, split) {
		if err != nil || len(words) == most {
			return []word{{dynamic: true}}
		}
		words = append(words, w.unquote(each))
	}
	return words
}

// word reads a word that should stay one.
func (w walker) word(n *syntax.Word) word {
	for _, part := range n.Parts {
		if lit, ok := part.(*syntax.Lit); ok && strings.Contains(lit.Value, "{") {
			split := &syntax.Word{Parts: slices.Clone(n.Parts)}
			syntax.SplitBraces(split)
			return w.unquote(split)
		}
	}
	return w.unquote(n)
}

func (w walker) unquote(n *syntax.Word) word {
	b := wordBuilder{}
	if w.local {
		b.home, _ = os.UserHomeDir()
	}
	for _, part := range n.Parts {
		b.part(part, false)
	}
	out := word{text: b.text.String(), dynamic: b.dynamic}
	if b.glob && !b.dynamic && out.text != "[" {
		out.pattern = b.pattern.String()
	}
	return out
}

type wordBuilder struct {
	home          string
	text, pattern strings.Builder
	glob, dynamic bool
	started       bool
}

func (b *wordBuilder) literal(text string) {
	b.text.WriteString(text)
	b.pattern.WriteString(escapePattern(text))
}

func (b *wordBuilder) part(part syntax.WordPart, quoted bool) {
	if b.dynamic {
		return
	}
	switch p := part.(type) {
	case *syntax.Lit:
		b.unescape(p.Value, quoted)
	case *syntax.SglQuoted:
		if b.dynamic = p.Dollar && strings.Contains(p.Value, `\`); !b.dynamic {
			b.literal(p.Value)
		}
	case *syntax.DblQuoted:
		for _, inner := range p.Parts {
			b.part(inner, true)
		}
	case *syntax.ParamExp: // a line that sets HOME is not understood, whatever is made of this
		if b.dynamic = !isHome(p) || b.home == "" || strings.Contains(b.home, " "); !b.dynamic {
			b.literal(b.home)
		}
	default:
		b.dynamic = true
	}
	b.started = true
}

// isHome reports whether an expansion gives the value of HOME, which is set.
// Forms such as ${HOME:+git} give any text at all.
func isHome(p *syntax.ParamExp) bool {
	keeps := p.Exp == nil || has("- :- = := ? :?", p.Exp.Op.String())
	return p.Param != nil && p.Param.Value == "HOME" && keeps && !p.Excl && !p.Length && p.Index == nil && p.Slice == nil && p.Repl == nil
}

func (b *wordBuilder) unescape(text string, quoted bool) {
	if rest, tilde := strings.CutPrefix(text, "~"); tilde && !quoted && !b.started {
		if b.dynamic = b.home == "" || rest != "" && rest[0] != '/'; b.dynamic {
			return
		}
		b.literal(b.home)
		text = rest
	}
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text) && (!quoted || strings.IndexByte("$`\"\\", text[i+1]) >= 0):
			i++
			b.literal(text[i : i+1])
		case !quoted && strings.IndexByte("*?[]", c) >= 0:
			b.glob = b.glob || c != ']'
			b.text.WriteByte(c)
			b.pattern.WriteByte(c)
		default:
			b.literal(text[i : i+1])
		}
	}
}

// files returns the files that a word may name from each of dirs, as written
// and with symlinks resolved, and whether that is certain to be all of them.
func (s *script) files(w word, dirs []string) (files []string, sure bool) {
	const longestPath = 4096
	if w.dynamic || len(w.text) > longestPath {
		return nil, !w.dynamic
	}
	if !s.spend(len(dirs)) {
		return nil, false
	}
	sure = true
	for _, dir := range dirs {
		if filepath.IsAbs(w.text) {
			dir = "/"
		} else if dir == "" {
			dir, sure = "/unknown", false
		}
		names := []string{dir + "/" + w.text}
		if w.pattern != "" {
			matches, all := s.glob(dir, w.pattern)
			names, sure = append(names, matches...), sure && all
		}
		for _, name := range names {
			real := filepath.Clean(name)
			if s.local {
				if real = disk.Resolve(name); sensitive.IsCredential(name) {
					files = append(files, filepath.Clean(name))
				}
			}
			files = append(files, real)
		}
	}
	return slices.Compact(files), sure
}

// glob expands a pattern as bash would, and reports whether it is sure to have.
func (s *script) glob(dir, pattern string) (matches []string, sure bool) {
	if !s.local || strings.Contains(pattern, "[") { // bash's classes differ from Go's
		return nil, false
	}
	matches = []string{dir}
	for element := range strings.SplitSeq(pattern, "/") {
		var next []string
		for _, dir := range matches {
			if !strings.ContainsAny(element, `*?\`) {
				next = append(next, dir+"/"+element)
				continue
			}
			entries, _ := os.ReadDir(dir)
			if !s.spend(len(entries) + 1) {
				return nil, false
			}
			for _, entry := range entries {
				name := entry.Name()
				if ok, _ := filepath.Match(element, name); ok && (name[0] != '.' || element[0] == '.') {
					next = append(next, dir+"/"+name)
				}
			}
		}
		matches = next
	}
	// Before version 5.2, bash lets .* match the parent folder. A match that
	// starts with a dash would be taken for an option.
	dashed := slices.ContainsFunc(matches, func(m string) bool { return strings.HasPrefix(m, dir+"/-") })
	dots := strings.Contains("/"+pattern, "/.*") || strings.Contains("/"+pattern, "/.?")
	return matches[:min(len(matches), MaxParts)], !dashed && !dots && len(matches) <= MaxParts
}

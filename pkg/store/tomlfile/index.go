package tomlfile

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/palyra/palyra/pkg/base/fault"
)

// statement is a table's header, or a key with its value.
type statement struct {
	key    []string // from the root, and canonical
	table  int      // how many parts of key come from the header
	header bool
	// start and end span its whole lines; value spans the value alone.
	start, end int
	value      [2]int
}

// index lists the statements, as far as the first syntax error.
func (d *Document) index() []statement {
	var (
		all     []statement
		table   []string
		entries = map[string]int{}
		p       unstable.Parser
	)
	p.Reset(d.text)
	for p.NextExpression() {
		node := p.Expression()
		key, first, last := keyOf(node)
		s := statement{start: bytes.LastIndexByte(d.text[:first], '\n') + 1, header: node.Kind != unstable.KeyValue}
		if node.Kind == unstable.ArrayTable {
			name := joinKey(d.canonical(key))
			key = append(key, strconv.Itoa(entries[name]))
			entries[name]++
		}
		if s.header {
			table, s.key = key, d.canonical(key)
		} else {
			s.key = d.canonical(slices.Concat(table, key))
			end := int(node.Raw.Offset + node.Raw.Length)
			s.value, last = [2]int{end - len(bytes.TrimLeft(d.text[last:end], " \t=")), end}, end
		}
		s.table, s.end = len(table), len(d.text)
		if n := bytes.IndexByte(d.text[last:], '\n'); n >= 0 {
			s.end = last + n + 1
		}
		all = append(all, s)
	}
	return all
}

func keyOf(node *unstable.Node) (key []string, start, end int) {
	for it := node.Key(); it.Next(); {
		part := it.Node()
		if key == nil {
			start = int(part.Raw.Offset)
		}
		key, end = append(key, string(part.Data)), int(part.Raw.Offset+part.Raw.Length)
	}
	return key, start, end
}

// shared counts the leading parts that two keys have in common.
func shared(a, b []string) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

func (d *Document) line(offset int) int { return 1 + bytes.Count(d.text[:offset], []byte("\n")) }

func (d *Document) lineText(line int) string {
	lines := strings.Split(string(d.text), "\n")
	return lines[min(line, len(lines))-1]
}

// lineOf returns the line of a key, or of the nearest thing that holds it.
func (d *Document) lineOf(key []string) int {
	best, offset := 0, 0
	key = d.canonical(key)
	for _, s := range d.index() {
		if n := shared(s.key, key); n > best {
			best, offset = n, s.start
		}
	}
	return d.line(offset)
}

// keyAt returns the key on a line, even if its value does not parse.
func (d *Document) keyAt(line int) []string {
	var table []string
	for _, s := range d.index() {
		if d.line(s.start) > line {
			break
		}
		if d.line(s.end-1) >= line {
			return s.key
		}
		table = s.key[:s.table]
	}
	if name, _, found := strings.Cut(d.lineText(line), "="); found {
		if key, err := SplitKey(name); err == nil {
			return slices.Concat(table, key)
		}
	}
	return nil
}

// SplitKey parses a dotted key, whose parts may be quoted.
func SplitKey(dotted string) ([]string, error) {
	var p unstable.Parser
	p.Reset([]byte("[" + dotted + "]"))
	if p.NextExpression() && p.Expression().Kind == unstable.Table {
		if key, _, end := keyOf(p.Expression()); strings.Trim(dotted[end-len("["):], " \t") == "" {
			return key, nil
		}
	}
	return nil, fault.Invalid(`%q is not a key: join its parts with dots, and quote those with other signs, as in models."openai/gpt-5.4".context_window`, dotted)
}

// joinKey writes a key as SplitKey reads it.
func joinKey(key []string) string {
	parts := make([]string, len(key))
	for i, part := range key {
		if parts[i] = part; !IsBare(part) {
			parts[i] = quote(part)
		}
	}
	return strings.Join(parts, ".")
}

// IsBare reports whether name can be a key without quotes.
func IsBare(name string) bool {
	return name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") == ""
}

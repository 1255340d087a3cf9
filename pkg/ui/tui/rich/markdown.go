package rich

import (
	"strings"
)

// Document lays out Markdown that grows at its end, as a streamed answer does.
// Each finished line of the source is laid out once. Line breaks are kept, as in other chats.
type Document struct {
	width int
	done  int // bytes of the source that lines stands for
	lines []Line
	gap   bool // a blank row is due before the next one

	code fence
	rows []string // what may turn out to be a table
}

// Markdown lays out a whole text.
func Markdown(source string, width int) []Line { return new(Document).Layout(source, width) }

// Layout returns the rows for source, which must begin with the source of the
// call before. They hold until the next call.
func (d *Document) Layout(source string, width int) []Line {
	if width != d.width {
		*d = Document{width: width}
	}
	for {
		row, _, finished := strings.Cut(source[d.done:], "\n")
		if !finished {
			break
		}
		d.done += len(row) + 1
		d.feed(strings.TrimSuffix(row, "\r"))
	}
	d.code.sketch(width)
	trial := *d
	if rest := source[d.done:]; rest != "" {
		trial.feed(rest)
	}
	trial.endTable()
	trial.emitCode(trial.code.sketch(width))
	return trial.lines
}

func (d *Document) emit(lines ...Line) {
	if d.gap && len(d.lines) > 0 {
		d.lines = append(d.lines, nil)
	}
	d.lines, d.gap = append(d.lines, lines...), false
}

func (d *Document) feed(row string) {
	body := strings.TrimLeft(row, " \t")
	indent := len(row) - len(body)
	if d.code.mark != "" {
		d.feedCode(row, body, indent)
		return
	}
	if strings.HasPrefix(body, "|") || strings.Contains(body, " | ") || len(d.rows) > 0 && strings.Contains(body, "|") {
		d.rows = append(d.rows, row)
		return
	}
	d.endTable()
	d.code = openFence(body, indent)
	if d.code.mark == "" {
		d.feedText(row)
	}
}

func (d *Document) feedCode(row, body string, indent int) {
	if !d.code.closedBy(body, indent) {
		d.code.rows = append(d.code.rows, row[min(indent, d.code.indent):])
		return
	}
	d.emitCode(d.code.whole(d.width))
	d.code = fence{}
	d.gap = true
}

func (d *Document) emitCode(lines []Line) {
	if len(lines) > 0 {
		d.gap = true
		d.emit(lines...)
	}
}

func (d *Document) feedText(row string) {
	body := strings.TrimSpace(row)
	title := strings.TrimLeft(body, "#")
	switch level := len(body) - len(title); {
	case body == "":
		d.gap = true
	case level >= 1 && level <= 6 && strings.HasPrefix(title, " "):
		d.gap = true
		d.emit(inline(title[1:], Accent.Bold(true)).Wrap(d.width)...)
	case len(body) >= 3 && (strings.Trim(body, "-") == "" || strings.Trim(body, "*") == "" || strings.Trim(body, "_") == ""):
		d.emit(L(Faint, strings.Repeat("─", max(0, d.width))))
	case body[0] == '>':
		d.emit(Indent(S(Faint, "▎ "), inline(strings.TrimSpace(body[1:]), Muted.Italic(true)).Wrap(d.width-2))...)
	default:
		mark, body := listMark(body)
		mark = strings.Repeat(" ", min(len(row)-len(strings.TrimLeft(row, " \t")), d.width/3)) + mark
		hang := Width(mark)
		d.emit(Hang(S(Accent, mark), S(Plain, strings.Repeat(" ", hang)), inline(body, Plain).Wrap(d.width-hang))...)
	}
}

// listMark splits off the bullet, box or number of a list's item.
func listMark(body string) (mark, rest string) {
	word, rest, found := strings.Cut(body, " ")
	switch end := strings.TrimLeft(word, "0123456789"); {
	case !found:
	case word == "-" || word == "*" || word == "+":
		if task, ok := strings.CutPrefix(rest, "[ ] "); ok {
			return "○ ", task
		} else if task, ok := strings.CutPrefix(rest, "[x] "); ok {
			return "✓ ", task
		}
		return "• ", rest
	case len(word) > 1 && len(word) < 6 && (end == "." || end == ")"):
		return word + " ", rest
	}
	return "", body
}

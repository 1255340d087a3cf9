package main

import (
	"fmt"
	"html"
	"strings"
)

const (
	cellWidth, cellHeight = 9, 18
	margin                = 18
	pageWidth             = columns*cellWidth + 2*margin
	pageHeight            = rows*cellHeight + 2*margin
)

// pen is the attributes that tmux's SGR sequences have set.
type pen struct {
	colour                                string
	bold, dim, italic, underline, reverse bool
}

func (p *pen) apply(sequence string) {
	for codes := strings.Split(sequence, ";"); len(codes) > 0; codes = codes[1:] {
		switch codes[0] {
		case "", "0":
			*p = pen{}
		case "1":
			p.bold = true
		case "2":
			p.dim = true
		case "3":
			p.italic = true
		case "4":
			p.underline = true
		case "7":
			p.reverse = true
		case "39":
			p.colour = ""
		case "38":
			if len(codes) >= 5 {
				p.colour, codes = "rgb("+strings.Join(codes[2:5], ",")+")", codes[4:]
			}
		}
	}
}

func (p pen) css(paper string) (css string) {
	add := func(on bool, rule string) {
		if on {
			css += rule + ";"
		}
	}
	add(p.colour != "", "color:"+p.colour)
	add(p.reverse, "background:"+p.colour+";color:"+paper)
	add(p.bold, "font-weight:bold")
	add(p.dim, "opacity:.55")
	add(p.italic, "font-style:italic")
	add(p.underline, "text-decoration:underline")
	return css
}

// toHTML draws a screen whose characters are each one column wide.
func toHTML(screen string, light bool) string {
	paper, ink := "#17181d", "#d9dbe1"
	if light {
		paper, ink = "#ffffff", "#24262b"
	}
	var b strings.Builder
	fmt.Fprintf(&b, `<!doctype html><meta charset="utf-8"><style>
body{margin:0} main{padding:%dpx;border-radius:12px;background:%s;color:%s;font:15px/%[4]dpx "DejaVu Sans Mono",monospace}
div{display:flex;height:%[4]dpx} span{flex:none;width:%[5]dpx;white-space:pre}</style><main>`, margin, paper, ink, cellHeight, cellWidth)
	var p pen
	for row := range strings.Lines(screen) {
		b.WriteString("<div>")
		for i, piece := range strings.Split(strings.TrimSuffix(row, "\n"), "\x1b[") {
			if i > 0 {
				sequence, rest, _ := strings.Cut(piece, "m")
				p.apply(sequence)
				piece = rest
			}
			for _, r := range piece {
				fmt.Fprintf(&b, `<span style="%s">%s</span>`, p.css(paper), html.EscapeString(string(r)))
			}
		}
		b.WriteString("</div>")
	}
	return b.String() + "</main>"
}

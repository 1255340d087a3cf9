package notes

import (
	"strings"

	"github.com/palyra/palyra/pkg/base/text"
)

const (
	// A chunk ends at the first blank line after enoughBytes, or else before
	// chunkBytes, which is about what the embedding model reads.
	enoughBytes, chunkBytes = 200, 900
	headingRunes            = 80
)

// chunker gathers lines into chunks, each under the headings that it stands below.
type chunker struct {
	chunks   []string
	body     string
	headings [6]string
	level    int  // of the last heading
	bare     bool // that heading is in no chunk yet
}

func chunks(content string, markdown bool) []string {
	var c chunker
	var fence string
	for line := range strings.Lines(content) {
		line = strings.TrimRight(line, " \t\n")
		trimmed := strings.TrimSpace(line)
		level := len(line) - len(strings.TrimLeft(line, "#"))
		switch {
		case !markdown:
		case fence != "" && strings.HasPrefix(trimmed, fence):
			fence = ""
		case fence != "":
		case strings.HasPrefix(trimmed, "```") || strings.HasPrefix(trimmed, "~~~"):
			fence = trimmed[:3]
		case level >= 1 && level <= 6 && len(line) > level && (line[level] == ' ' || line[level] == '\t') && len(line) <= headingRunes:
			c.heading(level, strings.TrimSpace(line[level:]))
			continue
		}
		if trimmed == "" && fence == "" && len(c.body) >= enoughBytes {
			c.flush()
		} else if trimmed != "" || fence != "" || !strings.HasSuffix(c.body, "\n\n") {
			c.add(line)
		}
	}
	c.heading(1, "")
	return c.chunks
}

// tableChunks puts a table's first line, which names its columns, above each piece.
func tableChunks(content string) []string {
	columns, rows, _ := strings.Cut(strings.TrimSpace(content), "\n")
	if len(columns) > chunkBytes || rows == "" {
		return chunks(content, false)
	}
	pieces := chunks(rows, false)
	for i := range pieces {
		pieces[i] = columns + "\n" + pieces[i]
	}
	return pieces
}

func (c *chunker) heading(level int, title string) {
	if c.flush(); c.bare && level <= c.level {
		c.emit("") // a heading with nothing under it is a note too
	}
	clear(c.headings[level-1:])
	c.headings[level-1], c.level, c.bare = title, level, true
}

func (c *chunker) add(line string) {
	if len(c.body)+len(line) > chunkBytes {
		c.flush()
	}
	for len(line) > chunkBytes {
		cut := breakPoint(text.Head(line, chunkBytes))
		c.body, line = line[:cut], line[cut:]
		c.flush()
	}
	c.body += line + "\n"
}

// breakPoint finds the end of a sentence in the second half of s, or else of a word.
func breakPoint(s string) int {
	for _, end := range []string{". ", "。", "? ", "! ", " "} {
		if i := strings.LastIndex(s, end); i > len(s)/2 {
			return i + len(end)
		}
	}
	return len(s)
}

func (c *chunker) flush() {
	if body := strings.TrimSpace(c.body); body != "" {
		c.emit(body)
	}
	c.body = ""
}

func (c *chunker) emit(body string) {
	var path []string
	for _, h := range c.headings {
		if h != "" {
			path = append(path, h)
		}
	}
	if chunk := strings.TrimSpace(strings.Join(path, " > ") + "\n" + body); chunk != "" {
		c.chunks = append(c.chunks, chunk)
	}
	c.bare = false
}

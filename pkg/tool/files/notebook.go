package files

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/palyra/palyra/pkg/base/text"
)

// outputBytes is how much of one output of a notebook's cell is shown.
const outputBytes = 2 << 10

const notebookNote = "[A notebook, shown as its cells. In the file each line is a JSON string, so edit within one line, or with a script.]\n"

var noise = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]|;base64,[A-Za-z0-9+/=]{100,}`)
})

// cells returns a Jupyter notebook as text, without the pictures that make up most of its bytes. It
// reports false for any other JSON.
func cells(notebook string) (string, bool) {
	all := gjson.Get(notebook, "cells")
	if !all.IsArray() || !gjson.Valid(notebook) {
		return "", false
	}
	var b strings.Builder
	b.WriteString(notebookNote)
	for i, cell := range all.Array() {
		fmt.Fprintf(&b, "\n[Cell %d, %s]\n%s\n", i+1, cell.Get("cell_type").Str, joined(cell.Get("source")))
		for _, output := range cell.Get("outputs").Array() {
			fmt.Fprintf(&b, "[Output]\n%s\n", outputText(output))
		}
	}
	return b.String(), true
}

// joined reads a text that is a string or a list of its lines.
func joined(lines gjson.Result) string {
	var b strings.Builder
	for _, line := range lines.Array() {
		b.WriteString(line.Str)
	}
	return strings.TrimRight(noise().ReplaceAllString(b.String(), ""), "\n")
}

func outputText(output gjson.Result) string {
	parts := []string{joined(output.Get("text"))}
	for _, line := range output.Get("traceback").Array() {
		parts = append(parts, joined(line))
	}
	output.Get("data").ForEach(func(kind, content gjson.Result) bool {
		if kind.Str == "text/plain" {
			parts = append(parts, joined(content))
		} else {
			parts = append(parts, "["+kind.Str+", left out]")
		}
		return true
	})
	whole := strings.TrimSpace(strings.Join(parts, "\n"))
	if len(whole) <= outputBytes {
		return whole
	}
	// It is cut between lines, since half of a secret would not be masked.
	head := whole[:max(0, strings.LastIndexByte(whole[:outputBytes/2], '\n'))]
	_, tail, _ := strings.Cut(text.Tail(whole, outputBytes/2), "\n")
	return head + "\n[The middle is left out.]\n" + tail
}

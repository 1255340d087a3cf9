package run

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/core/history"
	"github.com/palyra/palyra/pkg/tool"
)

// This file reads the model's calls for hints of what it is doing. Nothing here decides what a call may do.

// mostWords bounds the words of a reply's calls that are tried as paths.
const mostWords = 200

// latestCalls returns the calls that the model has made since the latest prompt, in its latest message.
func latestCalls(view *history.View) (calls []*v1.ModelCall) {
	for _, e := range slices.Backward(view.Events) {
		for _, part := range e.GetMessage().GetParts() {
			if call := part.GetCall(); call != nil {
				calls = append(calls, call)
			}
		}
		if e.Message != nil || e.Event.GetPrompt() != nil {
			break
		}
	}
	return calls
}

// arguments returns a call as the gate takes it.
func (w *worker) arguments(call *v1.ModelCall) (name string, input gjson.Result) {
	name, mended := w.scope.Tools.Mend(tool.Unwrap(call.Tool, json.RawMessage(call.Input)))
	return name, gjson.ParseBytes(mended)
}

// pathsOf returns the paths of the workspace that calls name.
func (w *worker) pathsOf(calls []*v1.ModelCall) (paths []string) {
	roots := w.row.stored.Roots
	var words []string
	for _, call := range calls {
		_, input := w.arguments(call)
		workdir := input.Get("workdir").Str
		words = append(words, workdir, input.Get("path").Str)
		for line := range strings.Lines(input.Get("patch").Str) {
			if _, path, ok := strings.Cut(line, ": "); ok && strings.HasPrefix(line, "*** ") {
				words = append(words, strings.TrimSpace(path))
			}
		}
		apart := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`;&|<>()'"=`, r) }
		line, _, _ := strings.Cut(input.Get("command").Str, "<<") // what follows is a file's content
		for _, word := range strings.FieldsFunc(line, apart) {
			words = append(words, filepath.Join(workdir, word))
		}
	}
	for _, word := range words[:min(len(words), mostWords)] {
		if !filepath.IsAbs(word) {
			word = filepath.Join(roots[0], word)
		}
		if _, err := os.Lstat(word); err == nil && disk.WithinAny(roots, filepath.Clean(word)) {
			paths = append(paths, disk.Resolve(word))
		}
	}
	return paths
}

// waits reports whether calls bide their time while a job runs. To make those again is patience, not a circle.
func (w *worker) waits(calls []*history.Call) bool {
	sleeps := slices.ContainsFunc(calls, func(call *history.Call) bool {
		name, input := w.arguments(call.ModelCall)
		return name == "shell" && strings.Contains(input.Get("command").Str, "sleep ")
	})
	return sleeps && slices.ContainsFunc(w.cfg.Features, func(f Feature) bool { return f.Busy != nil && f.Busy(w.row.session()) })
}

// Package demo holds a small project with a bug, and a recording of a model's
// turns that fix it. The project needs only a POSIX shell.
package demo

import (
	"embed"
	"io/fs"
	"os"
	"path/filepath"
)

// Prompt is what the recording answers.
const Prompt = "The test in this folder fails. Find out why, and fix it."

//go:embed project turns.jsonl
var files embed.FS

// Unpack writes the demo under dir, and returns its workspace and its model.
func Unpack(dir string) (workspace, model string, err error) {
	err = os.CopyFS(dir, fs.FS(files))
	return filepath.Join(dir, "project"), "replay/" + filepath.Join(dir, "turns.jsonl"), err
}

// Package archtest keeps imports pointing down.
package archtest

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const prefix = "github.com/palyra/palyra/pkg/"

type layer int

const (
	// leaves know nothing of any feature, so both sides may use them.
	leaf layer = iota
	storage
	feature
	loop
	overLoop
	handlers
	wiring
	sdk
	clients
	host
)

// layers places each package by its path, or else the first part of that. One that is not
// listed is a feature.
var layers = map[layer][]string{
	leaf:     {"access", "atomicfile", "build", "demo", "fault", "fspath", "home", "ids", "ignore", "loopback", "output", "page", "rootfs", "sensitive", "startup", "text", "textfile", "cron/login", "cron/schedule", "memory/notes"},
	storage:  {"config", "journal", "store", "tomlfile"},
	loop:     {"run"},
	overLoop: {"undo", "cron", "hook", "backup"},
	handlers: {"api"},
	wiring:   {"daemon"},
	sdk:      {"client"},
	clients:  {"cli", "tui", "chat", "acp", "mcp"},
	host:     {"offline", "palyratest", "devtools", "e2e", "bench", "load"},
}

func layerOf(path string) layer {
	name := strings.TrimPrefix(path, prefix)
	first, _, _ := strings.Cut(name, "/")
	for _, key := range []string{name, first} {
		for l, names := range layers {
			if slices.Contains(names, key) {
				return l
			}
		}
	}
	return feature
}

// forbidden says why one layer may not import another, or returns "".
func forbidden(from, to layer) string {
	switch {
	case to > from:
		return "imports point down"
	case (from == sdk || from == clients) && to > leaf && to < sdk:
		return "a client uses only the API, so that whatever it can do, curl can do"
	}
	return ""
}

func TestImportsPointDown(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", "{{.ImportPath}} {{join .Imports \" \"}}", prefix+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		for _, imported := range paths[1:] {
			if !strings.HasPrefix(imported, prefix) {
				continue
			}
			checked++
			if why := forbidden(layerOf(paths[0]), layerOf(imported)); why != "" {
				t.Errorf("%s imports %s: %s", paths[0], imported, why)
			}
		}
	}
	if checked < 100 {
		t.Errorf("only %d imports were found", checked)
	}
}

// Package archtest keeps the layers, the names and the docs' tables true.
package archtest

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const prefix = "github.com/palyra/palyra/pkg/"

// A package may import its own folder, and those after it in a list that has both.
// The two lists meet only at their ends: a client uses nothing but the API, so
// whatever it can do, curl can do.
var (
	clientSide = []string{"dev", "host", "ui", "client", "base"}
	daemonSide = []string{"dev", "host", "server", "core", "tool", "model", "safety", "store", "base"}
)

func folder(importPath string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(importPath, prefix), "/")
	return name
}

func mayImport(from, to string) bool {
	for _, side := range [][]string{clientSide, daemonSide} {
		if at := slices.Index(side, from); at >= 0 && slices.Contains(side[at:], to) {
			return true
		}
	}
	return false
}

func TestImportsPointOneWay(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", "{{.ImportPath}} {{join .Imports \" \"}}", prefix+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		from := folder(paths[0])
		if !mayImport(from, from) {
			t.Errorf("%s is in none of the layers", paths[0])
		}
		for _, imported := range paths[1:] {
			if !strings.HasPrefix(imported, prefix) {
				continue
			}
			checked++
			if !mayImport(from, folder(imported)) {
				t.Errorf("%s imports %s, but %s may not use %s", paths[0], imported, from, folder(imported))
			}
		}
	}
	if checked < 100 {
		t.Errorf("only %d imports were found", checked)
	}
}

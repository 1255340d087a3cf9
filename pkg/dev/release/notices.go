package main

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// notices returns the licence files of Go and of each module linked for a
// target, those beside a linked package too. A module with none is an error.
func notices(target string) ([]byte, error) {
	listed, err := goFor(target, "list", "-deps", "-f", "{{if and .Module (not .Module.Main)}}{{.Module.Path}} {{.Module.Version}}\t{{.Module.Dir}}\t{{.Dir}}{{end}}", ".")
	if err != nil {
		return nil, err
	}
	toolchain, err := goFor(target, "env", "GOVERSION", "GOROOT")
	if err != nil {
		return nil, err
	}
	version, root, _ := strings.Cut(toolchain, "\n")
	folders := map[string][]string{"Go and its standard library, " + version: {root}}
	for line := range strings.SplitSeq(listed, "\n") {
		if parts := strings.Split(line, "\t"); len(parts) == 3 {
			for dir := parts[2]; len(dir) >= len(parts[1]); dir = filepath.Dir(dir) {
				folders[parts[0]] = append(folders[parts[0]], dir)
			}
		}
	}
	var out bytes.Buffer
	out.WriteString("Palyra's binary includes the following software, under the terms given with each.\n" +
		"Its table of models' windows and prices takes its figures from LiteLLM (MIT licence, Berri AI).\n" +
		"go-pdfium holds a build of PDFium (BSD-3-Clause and Apache-2.0, The PDFium Authors), with the libraries that PDFium bundles.\n" +
		"Their terms are at https://pdfium.googlesource.com/pdfium/+/main/LICENSE and in its folder third_party.\n")
	for _, module := range slices.Sorted(maps.Keys(folders)) {
		if err := writeLicences(&out, module, slices.Compact(slices.Sorted(slices.Values(folders[module])))); err != nil {
			return nil, err
		}
	}
	console, err := os.ReadFile("pkg/server/console/dist/licences.txt")
	return slices.Concat(out.Bytes(), []byte("\n"), console), err
}

// writeLicences writes the licence files in a module's folders, of which the first is its root.
func writeLicences(out *bytes.Buffer, module string, folders []string) error {
	legal := regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)([-_.].*)?$`)
	before := out.Len()
	for _, folder := range folders {
		entries, err := os.ReadDir(folder)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if entry.IsDir() || !legal.MatchString(entry.Name()) || strings.HasSuffix(entry.Name(), ".go") {
				continue
			}
			path := filepath.Join(folder, entry.Name())
			text, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			fmt.Fprintf(out, "\n==== %s: %s ====\n\n%s\n", module, strings.TrimPrefix(path, folders[0]+"/"), bytes.TrimSpace(text))
		}
	}
	if out.Len() == before {
		return fmt.Errorf("%s has no licence file in %s, so it cannot be shipped", module, folders[0])
	}
	return nil
}

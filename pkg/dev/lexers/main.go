// Lexers prints a zip of the chroma lexers that the TUI uses, with their licence.
//
// chroma keeps its lexers in a package that reads all of them at every start,
// which would double the time of a short command. This takes the chosen ones, as
// they are, from the version in go.mod.
package main

import (
	"archive/zip"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"
)

// chosen must include every lexer that one of them hands text to, as html does to css.
const chosen = `bash c c# c++ css docker hcl html ini java javascript json kotlin lua makefile php powershell
	protocol_buffer python ruby rust sql swift toml typescript xml yaml zig`

func main() {
	if err := write(zip.NewWriter(os.Stdout)); err != nil {
		log.Fatal(err)
	}
}

func write(archive *zip.Writer) error {
	out, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/alecthomas/chroma/v2").Output()
	if err != nil {
		return fmt.Errorf("find chroma: %w", err)
	}
	paths := []string{"COPYING"}
	for name := range strings.FieldsSeq(chosen) {
		paths = append(paths, "lexers/embedded/"+name+".xml")
	}
	for _, path := range paths {
		data, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(out)), path))
		if err == nil {
			err = add(archive, filepath.Base(path), data)
		}
		if err != nil {
			return err
		}
	}
	data, err := goLexer()
	if err == nil {
		err = add(archive, "go.xml", data)
	}
	if err != nil {
		return err
	}
	return archive.Close()
}

func add(archive *zip.Writer, name string, data []byte) error {
	file, err := archive.Create(name)
	if err == nil {
		_, err = file.Write(data)
	}
	return err
}

// goLexer returns the lexer for Go, which chroma has only as code. Its rule for
// raw strings looks for templates in them, which XML cannot say, so here they are plain strings.
func goLexer() ([]byte, error) {
	rules := lexers.Go.(*chroma.RegexLexer).MustRules().Clone()
	for i, rule := range rules["root"] {
		if strings.HasPrefix(rule.Pattern, "(`)") {
			rules["root"][i].Type = chroma.LiteralString
		}
	}
	return chroma.Marshal(chroma.MustNewLexer(lexers.Go.Config(), func() chroma.Rules { return rules }))
}

// Limitsdoc writes docs/limits.md from the constants in each limits.go under pkg/.
package main

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"log"
	"path/filepath"
	"strings"
	"time"

	"github.com/palyra/palyra/pkg/base/schedule"
)

const heading = `# Limits

Generated from the constants in each limits.go by ` + "`task gen`" + `. Past a limit comes a quick refusal that names
it, unless its line says otherwise.

| Limit | Value | |
|---|---|---|
`

func main() {
	fmt.Print(heading)
	err := filepath.WalkDir("pkg", func(path string, entry fs.DirEntry, err error) error {
		if filepath.Base(path) == "node_modules" {
			return fs.SkipDir
		}
		if err != nil || entry.Name() != "limits.go" {
			return err
		}
		return list(path)
	})
	if err != nil {
		log.Fatal(err)
	}
}

func list(path string) error {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, nil, parser.ParseComments)
	if err != nil {
		return err
	}
	// The file is checked alone, so a limit must not depend on the rest of its package.
	checker := types.Config{Importer: importer.ForCompiler(files, "gc", nil), Error: func(error) {}}
	pkg, _ := checker.Check(path, files, []*ast.File{file}, nil)
	for _, decl := range file.Decls {
		group, ok := decl.(*ast.GenDecl)
		if !ok || group.Tok != token.CONST {
			continue
		}
		doc := group.Doc
		for _, spec := range group.Specs {
			value := spec.(*ast.ValueSpec)
			if value.Doc != nil {
				doc = value.Doc
			}
			c := pkg.Scope().Lookup(value.Names[0].Name).(*types.Const)
			if !c.Exported() {
				continue
			}
			if c.Val().Kind() == constant.Unknown || doc == nil {
				return fmt.Errorf("%s: %s needs a comment, and a value that this file alone gives", path, c.Name())
			}
			meaning := strings.TrimPrefix(strings.TrimPrefix(strings.Join(strings.Fields(doc.Text()), " "), c.Name()+" "), "is ")
			fmt.Printf("| `%s.%s` | %s | %s |\n", pkg.Name(), c.Name(), format(c), strings.ToUpper(meaning[:1])+strings.ReplaceAll(meaning[1:], "|", `\|`))
		}
	}
	return nil
}

func format(c *types.Const) string {
	n, whole := constant.Int64Val(constant.ToInt(c.Val()))
	if !whole {
		return c.Val().String()
	}
	if c.Type().String() == "time.Duration" {
		return schedule.Spell(time.Duration(n))
	}
	counts := strings.Contains(c.Name(), "Tokens") || !strings.Contains(c.Name(), "Bytes") && n <= 1<<14
	for i, unit := range []string{"GiB", "MiB", "KiB"} {
		if size := int64(1) << (30 - 10*i); !counts && n >= size && n%size == 0 {
			return fmt.Sprintf("%d %s", n/size, unit)
		}
	}
	return fmt.Sprint(n)
}

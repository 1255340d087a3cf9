package archtest

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// sources parses the files under pkg whose names end so, by path.
func sources(t *testing.T, suffix string) map[string]*ast.File {
	t.Helper()
	files := map[string]*ast.File{}
	err := filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Base(path) == "node_modules" {
			return fs.SkipDir
		}
		if err == nil && strings.HasSuffix(path, suffix) {
			files[path], err = parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments|parser.SkipObjectResolution)
		}
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d files, %v", len(files), err)
	}
	return files
}

// mentions returns the words of a file's code and strings, but not of its comments.
// A qualified name is one word.
func mentions(file *ast.File) map[string]bool {
	words := map[string]bool{}
	word := regexp.MustCompile(`\w+(\.\w+)?`)
	ast.Inspect(file, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.SelectorExpr:
			if owner, ok := n.X.(*ast.Ident); ok {
				words[owner.Name], words[owner.Name+"."+n.Sel.Name] = true, true
				return false
			}
		case *ast.Ident:
			words[n.Name] = true
		case *ast.BasicLit:
			for _, w := range word.FindAllString(n.Value, -1) {
				words[w] = true
			}
		}
		return true
	})
	return words
}

func TestEveryLimitIsUsedByATest(t *testing.T) {
	used := map[string]bool{}
	for path, file := range sources(t, "_test.go") {
		for word := range mentions(file) {
			used[word], used[filepath.Join(filepath.Dir(path), word)] = true, true
		}
	}
	for path, file := range sources(t, string(filepath.Separator)+"limits.go") {
		ast.Inspect(file, func(node ast.Node) bool {
			if spec, ok := node.(*ast.ValueSpec); ok && spec.Names[0].IsExported() {
				if name := spec.Names[0].Name; !used[file.Name.Name+"."+name] && !used[filepath.Join(filepath.Dir(path), name)] {
					t.Errorf("no test uses %s.%s, or looks for it in a refusal; write one that goes just past it", file.Name.Name, name)
				}
			}
			return true
		})
	}
}

func TestTheTableOfPitfallsIsTrue(t *testing.T) {
	tagged := map[string][]string{} // the tests of each number
	tag := regexp.MustCompile(`(?m)^Pitfalls? ([\d, ]+)\.`)
	for _, file := range sources(t, "_test.go") {
		for _, decl := range file.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok {
				for _, match := range tag.FindAllStringSubmatch(f.Doc.Text(), -1) {
					for number := range strings.SplitSeq(match[1], ", ") {
						tagged[number] = append(tagged[number], file.Name.Name+"."+f.Name.Name)
					}
				}
			}
		}
	}
	page, err := os.ReadFile("../../../docs/development.md")
	if err != nil {
		t.Fatal(err)
	}
	rows := regexp.MustCompile("(?m)^\\| (\\d+) \\|.*\\| `(.+)` \\|").FindAllStringSubmatch(string(page), -1)
	for i, row := range rows {
		if number, test := row[1], row[2]; number != fmt.Sprint(i+1) || !slices.Contains(tagged[number], test) {
			t.Errorf("row %d names %s for pitfall %s, whose tests are %v", i+1, test, number, tagged[number])
		}
		delete(tagged, row[1])
	}
	if len(tagged) > 0 || len(rows) == 0 {
		t.Errorf("the table in docs/development.md lacks %v", tagged)
	}
}

package files

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func patchOf(lines ...string) args {
	return args{"patch": "*** Begin Patch\n" + strings.Join(lines, "\n") + "\n*** End Patch"}
}

func (b *bench) lacks(name string) {
	b.Helper()
	if _, err := os.Lstat(b.path(name)); err == nil {
		b.Errorf("%s exists", name)
	}
}

func TestAPatchChangesSeveralFiles(t *testing.T) {
	b := setup(t, "a.txt", "1\r\n2\r\n", "run.sh", "echo a\n", "gone.txt", "x\n", "logo.bin", "\x00\x01\x02")
	must(t, os.Chmod(b.path("run.sh"), 0o750))
	b.gives("apply_patch", patchOf(
		"*** Update File: a.txt", "@@", " 1", "-2", "+two", "*** Update File: a.txt", "+3",
		"*** Update File: run.sh", "*** Move to: bin/run.sh", "-echo a", "+echo b",
		"*** Update File: logo.bin", "*** Move to: logo2.bin",
		"*** Delete File: gone.txt", "*** Add File: new/empty.txt"),
		"Changed a.txt (+2 -1).\n1\t1\n2\ttwo\n3\t3\nRemoved run.sh.\nMoved run.sh to bin/run.sh.\n1\techo b\n"+
			"Removed logo.bin.\nMoved logo.bin to logo2.bin.\nRemoved gone.txt.\nCreated new/empty.txt (+0 -0).")
	b.holds("a.txt", "1\r\ntwo\r\n3\r\n")
	b.holds("logo2.bin", "\x00\x01\x02")
	b.holds("new/empty.txt", "")
	b.lacks("run.sh")
	b.lacks("gone.txt")
	if info, err := os.Stat(b.path("bin/run.sh")); err != nil || info.Mode() != 0o750 {
		t.Errorf("the moved script is %v, %v", info, err)
	}
}

func TestAPatchIsAllOrNothing(t *testing.T) {
	b := setup(t, "a.txt", "alpha\n", "b.txt", "the second file\n", "c.txt", "gamma\n")
	first := []string{"*** Update File: a.txt", "-alpha", "+ALPHA", "*** Add File: new.txt", "+n", "*** Delete File: c.txt"}
	b.fails("apply_patch", patchOf(append(first, "*** Update File: b.txt", "-the second pile", "+x")...), "nearest text is at line 1")
	b.fails("apply_patch", patchOf(append(first, "*** Add File: ../out.txt", "+x")...), "outside the workspace")

	action, err := b.prepare("apply_patch", patchOf(append(first, "*** Delete File: b.txt")...))
	b.put("b.txt", "the user's\n")
	if _, err := b.run(action, err); err == nil || !strings.Contains(err.Error(), "No file was changed") {
		t.Errorf("a file changed under the patch, which gave %v", err)
	}
	b.holds("a.txt", "alpha\n")
	b.holds("b.txt", "the user's\n")
	b.holds("c.txt", "gamma\n")
	b.lacks("new.txt")

	must(t, os.Symlink("a.txt", b.path("link")))
	b.fails("apply_patch", patchOf("*** Delete File: link"), "is a link")
	var many []string
	for i := range MaxPatchFiles + 1 {
		many = append(many, fmt.Sprintf("*** Add File: %d", i))
	}
	b.fails("apply_patch", patchOf(many...), "MaxPatchFiles")
}

func TestAPatchTellsNothingOfAFileThatMustBeAskedFor(t *testing.T) {
	b := setup(t, ".env", "KEY=right\n")
	b.env.Hidden = func(path string) bool { return strings.HasSuffix(path, ".env") }
	for _, guess := range []string{"right", "wrong"} {
		action, err := b.prepare("apply_patch", patchOf("*** Update File: .env", "-KEY="+guess, "+x", "*** Delete File: missing"))
		if err != nil || action.Effects.Reads[0] != b.path(".env") {
			t.Errorf("the %s guess was answered before the gate: %v", guess, err)
		}
	}
}

func TestAnEditShowsItsLinesAndASyntaxError(t *testing.T) {
	b := setup(t, "a.go", "package a\n\n\n\n\nfunc f() {\n}\n", "odd.json", "{a: 1}\n")
	b.gives("edit_file", edit("a.go", "f()", "g()"), "Changed a.go (+1 -1).\n3\t\n4\t\n5\t\n6\tfunc g() {\n7\t}")
	for _, c := range []struct {
		tool string
		in   args
		told bool
	}{
		{"edit_file", edit("a.go", "g()", "g("), true},
		{"write_file", args{"path": "b.json", "content": "{"}, true},
		{"apply_patch", patchOf("*** Add File: c.toml", "+a ="), true},
		{"edit_file", edit("odd.json", "1", "2"), false},
	} {
		if got := b.ok(c.tool, c.in); strings.Contains(got, "has a syntax error") != c.told {
			t.Errorf("%v gave %q", c.in, got)
		}
	}
}

func TestPlainCharactersFindTypographicOnes(t *testing.T) {
	const shot = "shots/9.41\u202fAM cafe\u0301.txt"
	b := setup(t, shot, "It’s “a” – it’s b\u00a0c.\n", "two’.txt", "", "two‘.txt", "", "twice.txt", "a’b a‘b")
	b.ok("edit_file", edit("shots/9.41 AM caf\u00e9.txt", `It's "a" - it's b c.`, `Now it's "A" - it's b c!`))
	b.holds(shot, "Now it’s “A” – it’s b\u00a0c!\n")
	b.fails("read_file", args{"path": "two'.txt"}, "does not exist")
	b.fails("edit_file", edit("twice.txt", "a'b", "x"), "matches 2 places")
}

func TestBracketsInAGlobMayBeAFoldersName(t *testing.T) {
	b := setup(t, "app/[slug]/page.tsx", "hit", "app/x/page.tsx", "hit", "a1.txt", "")
	b.gives("list_files", args{"glob": "app/[slug]/*.tsx"}, "app/[slug]/page.tsx\n")
	b.gives("list_files", args{"glob": "a[0-9].txt"}, "a1.txt\n")
	b.gives("search_files", args{"pattern": "hit", "glob": "app/[slug]/*.tsx"}, "app/[slug]/page.tsx:1:hit\n")
}

func TestNumberedLinesFitAPage(t *testing.T) {
	b := setup(t, "a.txt", "a\nb\nc\n", "long.txt", strings.Repeat("x\n", MaxPageBytes))
	b.gives("read_file", args{"file_path": "a.txt", "offset": "2", "line_numbers": true}, "2\tb\n3\tc\n")
	if got := b.ok("read_file", args{"path": "long.txt", "line_numbers": true}); len(got) > MaxPageBytes+100 || !strings.Contains(got, "Go on with offset=") {
		t.Errorf("a page has %d bytes, and ends %q", len(got), got[len(got)-60:])
	}
}

func TestANotebookIsReadAsItsCells(t *testing.T) {
	b := setup(t, "n.ipynb", `{"cells":[{"cell_type":"code","source":["a = 1\n","plot(a)"],"outputs":[`+
		`{"data":{"image/png":"iVBORw0KGgo","text/plain":["<Figure>"]}},{"traceback":["\u001b[0;31mValueError\u001b[0m: no"]}]}]}`)
	b.gives("read_file", args{"path": "n.ipynb"},
		notebookNote+"\n[Cell 1, code]\na = 1\nplot(a)\n[Output]\n[image/png, left out]\n<Figure>\n[Output]\nValueError: no\n")
}

package patch

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/palyra/palyra/pkg/base/textfile"
)

func applied(before, hunks string) (string, error) {
	files, err := Parse(begin + "\n*** Update File: f\n" + hunks + "\n" + end)
	if err != nil {
		return "", err
	}
	file, _ := textfile.Decode([]byte(before))
	spans, _, err := Apply(file.View(), files[0].Hunks)
	if err != nil {
		return "", err
	}
	data, err := file.Replace(spans...).Bytes()
	return string(data), err
}

func TestHunksFindTheirPlace(t *testing.T) {
	const twice = "def a():\n  return 1\ndef b(x):\n  return 1\n"
	for name, c := range map[string]struct{ before, hunks, want string }{
		"by context":             {"a\nb\nc\n", "@@\n a\n-b\n+B\n c", "a\nB\nc\n"},
		"with no @@":             {"a\nb\n", "-a\n+A", "A\nb\n"},
		"by an anchor":           {twice, "@@ def b(x):\n-  return 1\n+  return 2", "def a():\n  return 1\ndef b(x):\n  return 2\n"},
		"by a short anchor":      {twice, "@@ def b\n-  return 1\n+  return 2", "def a():\n  return 1\ndef b(x):\n  return 2\n"},
		"an anchor said twice":   {twice, "@@ def b(x):\n def b(x):\n-  return 1", "def a():\n  return 1\ndef b(x):\n"},
		"after an anchor":        {twice, "@@ def a():\n+  x = 0", "def a():\n  x = 0\n  return 1\ndef b(x):\n  return 1\n"},
		"in order":               {"x\ny\nx\n", "@@\n-x\n+1\n@@\n-x\n+2", "1\ny\n2\n"},
		"out of order":           {"a\nb\nc\n", "@@\n-c\n+C\n@@\n-a\n+A", "A\nb\nC\n"},
		"at the end":             {"x\ny\nx\n", "@@\n-x\n+z\n*** End of File", "x\ny\nz\n"},
		"only added":             {"a\n", "@@\n+b", "a\nb\n"},
		"an empty file":          {"", "@@\n+b", "b\n"},
		"line numbers":           {"a\nb\n", "@@ -1,2 +1,2 @@\n a\n-b\n+B", "a\nB\n"},
		"a bare blank line":      {"a\n\nb\n", "@@\n a\n\n-b\n+B", "a\n\nB\n"},
		"a stray blank line":     {"a\nb\n", "@@\n-a\n+A\n\n@@\n-b\n+B", "A\nB\n"},
		"loose lines stay":       {"\tit’s – so  \nb\n", "@@\n   it's - so\n-b\n+B", "\tit’s – so  \nB\n"},
		"spaces for tabs":        {"all:\n\tcc a\n", "@@\n all:\n-    cc a\n+    cc b\n+\n+    cc c", "all:\n\tcc b\n\n\tcc c\n"},
		"a new depth":            {"def f():\n\tgo()\n", "@@\n     go()\n+    if x:\n+        stop()", "def f():\n\tgo()\n\tif x:\n\t\tstop()\n"},
		"too shallow":            {"        a\n", "@@\n-a\n+if x:\n+    a", "        if x:\n            a\n"},
		"a line with no mark":    {"    a\n", "@@\n    a\n+    b", "    a\n    b\n"},
		"exact before loose":     {"  a\na\n", "@@\n-a\n+A", "  a\nA\n"},
		"CRLF and a BOM":         {"\ufeffa\r\nb\r\n", "@@\n a\n+n\n b", "\ufeffa\r\nn\r\nb\r\n"},
		"no newline, replaced":   {"a\nb", "@@\n-b\n+B", "a\nB"},
		"no newline, added to":   {"a", "@@\n a\n+b", "a\nb"},
		"no newline, taken from": {"a\nb", "@@\n a\n-b", "a"},
		"a line like a marker":   {"*** End Patch\nb\n", "@@\n *** End Patch\n-b\n+B", "*** End Patch\nB\n"},
	} {
		if got, err := applied(c.before, c.hunks); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestAHunkWithNoSurePlaceIsRefused(t *testing.T) {
	for hunks, want := range map[string]string{
		"@@\n-q\n+Q":                 "hunk 1 are not in it",
		"@@ def nowhere\n-x\n+X":     "at line 1 and at line 3",
		"@@ def nowhere\n+X":         "to put it after",
		"@@\n-y\n+1\n@@\n-y\n+2":     "the same lines",
		"@@\nx":                      "line 4 of the patch",
		"@@":                         "no lines for it",
		"@@ y\n-x\n+1\n@@\n-x\n+2":   "hunk 2 are not in it",
		"@@\n-x\n*** Add File: g\nz": `must start with "+"`,
	} {
		if got, err := applied("x\ny\nx\n", hunks); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %q, %v; want an error with %q", hunks, got, err, want)
		}
	}
}

func TestAHunkThatDisagreesAboutNestingIsRefused(t *testing.T) {
	if got, err := applied("if a:\n\tb()\nc()\n", "@@\n     b()\n-    c()\n+    d()"); err == nil {
		t.Errorf("got %q", got)
	}
}

func TestEnvelopes(t *testing.T) {
	const inside = "*** Add File: a b.txt\n+1\n+\n*** Delete File: c\n*** Update File: d\n*** Move to: e\n"
	for _, text := range []string{
		begin + "\n" + inside + end,
		"```\n" + begin + "\n" + inside + end + "\n```\n",
		"apply_patch <<'EOF'\n" + begin + "\n" + inside + end + "\nEOF",
		strings.ReplaceAll(" "+begin+" \n"+inside+end+" ", "\n", "\r\n"),
		inside + end,
		begin + "\n" + strings.Replace(inside, "*** Delete", end+"\n"+begin+"\n*** Delete", 1) + end,
	} {
		f, err := Parse(text)
		if err != nil || len(f) != 3 || f[0].Path != "a b.txt" || f[0].Content != "1\n\n" || f[1].Op != Delete || f[2].MoveTo != "e" {
			t.Errorf("%q: got %+v, %v", text, f, err)
		}
	}
	for text, want := range map[string]string{
		begin + "\n" + inside: "incomplete", "--- a\n+++ b\n": "not a patch", begin + "\n" + end: "changes no file",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v; want an error with %q", text, err, want)
		}
	}
}

func TestAPatchOfRandomChangesMakesThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 9))
	for range 500 {
		var before, want, hunks strings.Builder
		for i := range 1 + random.IntN(12) {
			line := "line " + strconv.Itoa(i) + "\n"
			before.WriteString(line)
			switch random.IntN(4) {
			case 0:
				hunks.WriteString("@@\n-" + line)
			case 1:
				hunks.WriteString("@@\n " + line + "+new\n")
				want.WriteString(line + "new\n")
			default:
				want.WriteString(line)
			}
		}
		if got, err := applied(before.String(), hunks.String()); hunks.Len() > 0 && (err != nil || got != want.String()) {
			t.Fatalf("%q with %q: got %q, %v; want %q", &before, &hunks, got, err, &want)
		}
	}
}

// Whatever is taken changes the count of lines by just what it says, and its spans are in order.
func FuzzAPatchDoesWhatItSays(f *testing.F) {
	f.Add("a\nb\nc\n", "*** Begin Patch\n*** Update File: f\n@@ a\n-b\n+B\n@@\n+d\n*** End of File\n*** End Patch")
	f.Add("a\n\nb", "*** Add File: g\n+x\n*** Update File: f\n*** Move to: h\n a\n\n-b\n*** Delete File: i\n*** End Patch")
	f.Fuzz(func(t *testing.T, before, text string) {
		files, _ := Parse(text)
		for _, file := range files {
			if file.Path == "" {
				t.Errorf("a file has no path: %+v", file)
			}
			spans, _, err := Apply(before, file.Hunks)
			if err != nil {
				continue
			}
			want, after, at := textfile.CountLines(before), "", 0
			for _, h := range file.Hunks {
				for _, line := range h.Lines {
					want += map[byte]int{'+': 1, '-': -1}[line.Mark]
				}
			}
			for _, s := range spans {
				if s.Start < at || s.End < s.Start || s.End > len(before) {
					t.Fatalf("the spans %+v are out of order", spans)
				}
				after, at = after+before[at:s.Start]+s.New, s.End
			}
			if got := textfile.CountLines(after + before[at:]); got != want && strings.HasSuffix(before, "\n") {
				t.Errorf("got %d lines, want %d", got, want)
			}
		}
	})
}

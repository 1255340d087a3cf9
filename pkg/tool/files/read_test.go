package files

import (
	"bytes"
	"fmt"
	"image"
	"image/gif"
	"image/png"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/palyra/palyra/pkg/base/ignore"

	"github.com/palyra/palyra/pkg/store/artifact"
)

func TestPagesAddUpToTheFile(t *testing.T) {
	content := strings.Repeat("a line of text\n", 4000) + strings.Repeat("日", 25000) + "\nend"
	b := setup(t, "f", content)
	var got string
	for offset, column := 1, 0; ; {
		page := b.ok("read_file", args{"path": "f", "offset": offset, "column": column})
		if len(page) > 30<<10 {
			t.Fatalf("a page has %d bytes", len(page))
		}
		text, note, more := strings.Cut(page, "[")
		_, next, _ := strings.Cut(note, "Go on with ")
		column = 0
		if n, _ := fmt.Sscanf(next, "offset=%d column=%d", &offset, &column); n == 2 {
			text = strings.TrimSuffix(text, "\n")
		}
		if got += text; !more {
			break
		}
	}
	if got != content {
		t.Errorf("the pages hold %d bytes, the file %d", len(got), len(content))
	}
	b.gives("read_file", args{"path": "f", "offset": 2, "limit": 1}, "a line of text\n[Lines 2-2 of 4002. Go on with offset=3.]")
	b.fails("read_file", args{"path": "f", "offset": 4003}, "4002 lines")
}

func TestImages(t *testing.T) {
	var good, wide, still bytes.Buffer
	must(t, png.Encode(&good, image.NewGray(image.Rect(0, 0, 3, 2))))
	must(t, png.Encode(&wide, image.NewGray(image.Rect(0, 0, 9000, 1))))
	must(t, gif.Encode(&still, image.NewGray(image.Rect(0, 0, 3, 2)), nil))
	b := setup(t, "a.jpg", good.String(), "a.gif", still.String(), "wide", wide.String(), "cut", good.String()[:20],
		"big", good.String()+strings.Repeat("x", artifact.MaxBytes+1-good.Len()), "bin", "\x00\x01\x02")
	for name, kind := range map[string]string{"a.jpg": "image/png", "a.gif": "image/gif", "wide": "image/png"} {
		result, err := b.run(b.prepare("read_file", args{"path": name}))
		if err != nil || len(result.Images) != 1 || result.Images[0].MediaType != kind {
			t.Errorf("%s: got %+v, %v", name, result, err)
		}
	}
	b.put("webp", "RIFF\x1a\x00\x00\x00WEBPVP8L\x0d\x00\x00\x00\x2f\x00\x00\x00\x10\x07\x10\x11\x11\x88\x88\xfe\x07\x00")
	b.gives("read_file", args{"path": "webp"}, "Image webp, 1x1.")
	for name, want := range map[string]string{"cut": "damaged", "big": "artifact.MaxBytes", "bin": "binary", "no": "does not exist"} {
		b.fails("read_file", args{"path": name}, want)
	}
}

func TestReadingAFolderListsIt(t *testing.T) {
	b := setup(t, "README.md", "", "src/main.go", "", "src/deep/a.go", "")
	b.gives("read_file", args{"path": "."}, ". is a folder, which holds:\nREADME.md\nsrc/\n")
	b.gives("read_file", args{"path": "src/"}, "src is a folder, which holds:\nsrc/deep/\nsrc/main.go\n")
	b.fails("edit_file", edit("src", "a", "b"), "is a folder")
}

func TestHugeFilesAreRefused(t *testing.T) {
	b := setup(t, "f", "")
	must(t, os.Truncate(b.path("f"), MaxEditBytes+1))
	b.fails("edit_file", edit("f", "a", "b"), "MaxEditBytes")
	must(t, os.Truncate(b.path("f"), MaxReadBytes+1))
	b.fails("read_file", args{"path": "f"}, "MaxReadBytes")
}

func TestSearchAndListHonourGitignore(t *testing.T) {
	b := setup(t, ".gitignore", "dist/\n*.log\n", "a.go", "one\r\nNeedle\r\nthree\r\n", "dist/b.log", "Needle", "c.log", "Needle",
		".git/d", "Needle", "sub/.gitignore", "!e.log", "sub/e.log", "\xff\xfeN\x00e\x00e\x00d\x00l\x00e\x00", "key", "Needle", "bin", "Needle\x00")
	b.env.Hidden = func(path string) bool { return path == b.path("key") }
	b.gives("search_files", args{"pattern": "^need.e$|zzz", "ignore_case": true}, "a.go:2:Needle\nsub/e.log:1:Needle\n[Protected files not searched: 1.]\n")
	b.gives("search_files", args{"pattern": "Needle", "glob": "*.go", "context": 1}, "a.go-1-one\na.go:2:Needle\na.go-3-three\n")
	b.gives("search_files", args{"pattern": "Needle", "path": "dist"}, "dist/b.log:1:Needle\n")
	b.gives("search_files", args{"pattern": "(", "path": "a.go", "literal": true}, "No matches.\n")
	b.fails("search_files", args{"pattern": "("}, "literal")
	b.gives("list_files", args{"depth": 1}, ".gitignore\na.go\nbin\nc.log (ignored)\ndist/ (ignored)\nkey\nsub/\n")
	b.gives("list_files", args{"glob": "**/*.log"}, "sub/e.log\n")
	if got, more, err := List(t.Context(), b.root, 4); err != nil || !more || !slices.Equal(got, []string{".gitignore", "a.go", "bin", "key"}) {
		t.Errorf("List gave %v, %v, %v", got, more, err)
	}
}

func TestLongResultsSayThatTheyAreCut(t *testing.T) {
	b := setup(t, "z", strings.Repeat("hit\n", MaxMatches+1), "min", strings.Repeat("word ", 9000)+"target"+strings.Repeat(" word", 9000))
	for i := range MaxListed - 2 {
		b.put(fmt.Sprint("d/", i), "")
	}
	b.gives("list_files", args{}, "d/\nmin\nz\n[There is more than fits (MaxListed, MaxPageBytes). Narrow it with path or glob.]\n")
	if got := b.ok("search_files", args{"pattern": "hit"}); strings.Count(got, ":hit") != MaxMatches || !strings.Contains(got, "MaxMatches") {
		t.Errorf("got %q", got)
	}
	if got := b.ok("search_files", args{"pattern": "target"}); len(got) > 500 || !strings.Contains(got, "target") {
		t.Errorf("got %q", got)
	}
}

func TestSlowWalkStopsAndSaysSo(t *testing.T) {
	b := setup(t, "a", "", "b", "")
	s, err := newScope(&b.env, "", "")
	must(t, err)
	synctest.Test(t, func(t *testing.T) {
		note, err := s.walk(t.Context(), func(ignore.Entry) error {
			time.Sleep(MaxWalkTime + 1) // on the bubble's clock
			return nil
		})
		if err != nil || !strings.Contains(note, "MaxWalkTime") {
			t.Errorf("got %q, %v", note, err)
		}
	})
}

func FuzzShortcutLosesNoMatch(f *testing.F) {
	f.Add("(?i)kelvin|ſ+", "\u212aELVIN")
	f.Add("a(b|c*)d", "ad")
	f.Fuzz(func(t *testing.T, expr, line string) {
		if p, err := compile(expr); err == nil && utf8.ValidString(line) && p.re.MatchString(line) && p.find(t.Context(), line) < 0 {
			t.Errorf("%q missed %q", expr, line)
		}
	})
}

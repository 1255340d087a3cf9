package files

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/base/textfile"
)

// Pitfall 11.
func TestEditChangesOnlyTheBytesMeant(t *testing.T) {
	b := setup(t)
	for _, c := range []struct{ file, old, now, want string }{
		{"a\r\nb\r\nc\r\n", "a\nb\n", "a\nx\ny\nb\n", "a\r\nx\r\ny\r\nb\r\nc\r\n"},
		{"a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "A\nb\nC\nD", "A\r\nb\nC\r\nD\n"},
		{"a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
		{"a\nb\n", "a\r\nb", "x\r\nb", "x\nb\n"},
		{"f {\n\tif x {  \n\t\ty\n\t}\n}\n", "    if x {\n        y\n    }", "    if x {\n        for {\n            z\n        }\n    }", "f {\n\tif x {  \n\t\tfor {\n\t\t\tz\n\t\t}\n\t}\n}\n"},
		{"    a\n    b\n", "a\nb\n", "a\n  c\nb\n", "    a\n      c\n    b\n"},
	} {
		b.put("f", c.file)
		b.ok("edit_file", edit("f", c.old, c.now))
		b.holds("f", c.want)
	}
}

// Pitfall 11.
func TestMissShowsTheNearestText(t *testing.T) {
	b := setup(t, "f", "one\n\treturn total + 1\nthree\n", "g", "aaa\nx\nx\n", "h.py", "if a:\n    b\nc\n")
	b.fails("edit_file", edit("f", "  return total + 2", "x"), "line 2:\n\treturn total + 1\n")
	b.fails("edit_file", edit("f", "  return total + 2", "x"), `with "\t", and old_text with "  "`)
	b.fails("edit_file", edit("f", "zzzzzzzz", "x"), "Nothing in it is close")
	b.fails("edit_file", edit("g", "aa", "b"), "2 places")
	b.fails("edit_file", edit("g", "x", "y"), "line 2, 3")
	b.fails("edit_file", edit("h.py", "  b\n  c", "  b\n  d"), "not in it")
	b.fails("edit_file", args{"path": "g", "old_text": "aaa"}, "new_text")
	b.ok("edit_file", args{"path": "g", "old_text": "x", "new_text": "", "replace_all": true})
	b.holds("g", "aaa\n\n\n")
}

// Pitfall 12.
func TestEncodingsSurvive(t *testing.T) {
	b := setup(t)
	for _, c := range []struct{ file, shown, want string }{
		{"\xef\xbb\xbfé x\r\n", "é x\n", "\xef\xbb\xbfé ü\r\n"},
		{"\xe9\x80 x\n", "é€ x\n", "\xe9\x80 \xfc\n"},
		{"\xff\xfe\xe9\x00x\x00\r\x00\n\x00", "éx\n", "\xff\xfe\xe9\x00\xfc\x00\r\x00\n\x00"},
		{"\xfe\xff\x00a\x00x\x00\n", "ax\n", "\xfe\xff\x00a\x00\xfc\x00\n"},
		{"\ufeffé\xff x\n", "é\ufffd x\n", "\ufeffé\xff ü\n"},
	} {
		changed := strings.Replace(c.shown, "x", "ü", 1)
		b.put("f", c.file)
		if got := b.ok("read_file", args{"path": "f"}); strings.Split(got, "\n[")[0] != c.shown {
			t.Errorf("%q was read as %q", c.file, got)
		}
		b.ok("edit_file", edit("f", c.shown, changed))
		b.holds("f", c.want)
		b.put("f", c.file)
		b.ok("write_file", args{"path": "f", "content": changed})
		b.holds("f", c.want)
	}
	b.put("f", "caf\xe9")
	b.fails("edit_file", edit("f", "caf", "日本"), "cannot hold")
	b.holds("f", "caf\xe9")
}

// Pitfall 17.
func TestMaskIsNeverWritten(t *testing.T) {
	b, r := setup(t, "conf", "key=hunter22\r\n"), redact.New()
	r.Add("KEY", "hunter22")
	b.env.Unmask = r.Unmask
	shown := r.String(b.ok("read_file", args{"path": "conf"}))
	if !redact.HasPlaceholder(shown) {
		t.Fatalf("%q is not masked", shown)
	}
	b.ok("edit_file", edit("conf", shown, "api_"+shown))
	b.holds("conf", "api_key=hunter22\r\n")
	b.ok("write_file", args{"path": "conf", "content": "a=1\n" + shown})
	b.holds("conf", "a=1\r\nkey=hunter22\r\n")
	b.fails("write_file", args{"path": "other", "content": shown}, "a placeholder")
}

func TestMissInHiddenFileWaitsForTheGate(t *testing.T) {
	b := setup(t, ".env", "PASSWORD=swordfish\n")
	b.env.Hidden = func(string) bool { return true }
	action, err := b.prepare("edit_file", edit(".env", "PASSWORD=x", "y"))
	if err != nil || len(action.Effects.Reads) != 1 {
		t.Fatalf("Prepare gave %+v, %v; want an action that reads the file", action, err)
	}
	b.fails("edit_file", edit(".env", "PASSWORD=x", "y"), "not in it")
}

func TestWriteKeepsModeAndLeavesNothingBehind(t *testing.T) {
	b := setup(t, "d/run", "a\n")
	must(t, os.Chmod(b.path("d/run"), 0o751))
	action, err := b.prepare("write_file", args{"path": "d/run", "content": "b\n"})
	must(t, err)
	if d := action.Diffs[0]; !strings.Contains(d.Unified, "-a\n+b\n") || d.Added != 1 || d.Removed != 1 || d.Created {
		t.Errorf("preview is %+v", d)
	}
	b.holds("d/run", "a\n")
	_, err = b.run(action, nil)
	must(t, err)
	if info, _ := os.Stat(b.path("d/run")); info.Mode().Perm() != 0o751 {
		t.Errorf("mode is %v", info.Mode())
	}
	b.gives("write_file", args{"path": "d/e/new", "content": ""}, "Created d/e/new (+0 -0).")
	b.gives("list_files", args{}, "d/\nd/e/\nd/e/new\nd/run\n")
	must(t, os.Chmod(b.path("d/run"), 0o444))
	b.fails("write_file", args{"path": "d/run", "content": ""}, "read-only")
}

func TestFileChangedSincePrepareIsRefused(t *testing.T) {
	b := setup(t, "old", "a")
	for _, name := range []string{"old", "new"} {
		action, err := b.prepare("write_file", args{"path": name, "content": "ours"})
		b.put(name, "theirs")
		if _, err = b.run(action, err); err == nil || !strings.Contains(err.Error(), "read it again") {
			t.Errorf("%s: got %v", name, err)
		}
		b.holds(name, "theirs")
	}
}

// Pitfall 11.
func FuzzAnEditLeavesTheOtherBytesAlone(f *testing.F) {
	f.Add([]byte("\ta\n\t\tb\n"), "  a\n    b", "  a\n      c", false)
	f.Add([]byte("a\n\nb"), "a \n\n", "\n x", true)
	f.Add([]byte("\ufeffé\r\na\nb\r\n\xffz\r\n"), "a\nb", "b\n\na", false)
	f.Add([]byte("caf\xe9\r\nx x\r\n"), "x", "é\n", true)
	f.Fuzz(func(t *testing.T, data []byte, old, now string, all bool) {
		file, ok := textfile.Decode(data)
		old, now = textfile.Normalize(string([]rune(old))), textfile.Normalize(string([]rune(now)))
		if !ok || old == "" {
			return
		}
		view := file.View()
		spans, _, err := match(view, old, now, all)
		if err != nil {
			return
		}
		want, end := "", 0
		for _, s := range spans {
			if s.Start < end || squash(view[s.Start:s.End]) != squash(old) || squash(s.New) != squash(now) || !all && len(spans) > 1 {
				t.Fatalf("bad span %+v", s)
			}
			want, end = want+view[end:s.Start]+s.New, s.End
		}
		edited := file.Replace(spans...)
		// A lone CR may join a new LF, and stray bytes may join each other.
		if plain := !strings.ContainsAny(view+now, "\r\uFFFD"); plain && edited.View() != want+view[end:] {
			t.Fatalf("got %q; want %q", edited.View(), want+view[end:])
		}
		got, err := edited.Bytes()
		if err != nil || bytes.IndexByte(data, 0) >= 0 || bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff")) {
			return // refused, or UTF-16, whose lines are not those of its bytes
		}
		lines := bytes.SplitAfter(data, []byte("\n"))
		before, after := lines[:strings.Count(view[:spans[0].Start], "\n")], lines[1+strings.Count(view[:end], "\n"):]
		if !bytes.HasPrefix(got, bytes.Join(before, nil)) || !bytes.HasSuffix(got, bytes.Join(after, nil)) {
			t.Fatalf("replacing %q with %q in %q gave %q", old, now, data, got)
		}
	})
}

// Pitfall 11.
func FuzzWhatWasShownCanBeMatched(f *testing.F) {
	f.Add([]byte("a\r\n\tb\nc\xff\r\n"), uint8(1), uint8(6))
	f.Add([]byte("a\r\r\nb"), uint8(0), uint8(9))
	f.Fuzz(func(t *testing.T, data []byte, from, length uint8) {
		file, _ := textfile.Decode(data)
		shown := []rune(file.View())
		shown = shown[min(int(from), len(shown)):]
		if old := textfile.Normalize(string(shown[:min(int(length), len(shown))])); old != "" && !strings.Contains(file.View(), "\r\n") {
			if _, _, err := match(file.View(), old, "x", true); err != nil {
				t.Errorf("%q of %q: %v", old, data, err)
			}
		}
	})
}

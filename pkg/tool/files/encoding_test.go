package files

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/palyra/palyra/pkg/safety/effect"
)

func TestAFileThatIsNotUnicodeSaysHowItWasRead(t *testing.T) {
	b := setup(t)
	for encoding, c := range map[string][2]string{
		"gbk":          {"\xd6\xd0\xce\xc4\n", "中文\n"},
		"windows-1251": {"\xcf\xf0\xe8\xe2\xe5\xf2\n", "Привет\n"},
		"euc-kr":       {"\xc7\xd1\xb1\xdb\n", "한글\n"},
		"utf-8":        {"éé\xff\n", "éé\ufffd\n"},
	} {
		b.put("f", c[0])
		word := string([]rune(c[1])[:2])
		for name, call := range map[string]args{"read_file": {"path": "f"}, "search_files": {"pattern": word}} {
			if got := b.ok(name, call); !strings.Contains(got, "not Unicode") || !strings.Contains(got, "set encoding") {
				t.Errorf("%s of %s gave %q", name, encoding, got)
			}
		}
		b.gives("read_file", args{"path": "f", "encoding": encoding}, c[1])
		b.gives("search_files", args{"pattern": word, "encoding": encoding}, "f:1:"+c[1])
	}
	b.put("f", "a\x00b\x00")
	b.fails("read_file", args{"path": "f"}, "utf-16le")
	b.gives("read_file", args{"path": "f", "encoding": "UTF-16LE"}, "ab")
	b.fails("read_file", args{"path": "f", "encoding": "klingon"}, "not an encoding")
}

// Pitfall 12.
func TestAnEditThatCouldSplitACharacterWaitsForTheEncoding(t *testing.T) {
	b := setup(t)
	for encoding, c := range map[string]struct{ file, old, now, want string }{
		"shift_jis":    {"\x95\\\x8e\xa6 a\\b\n", `\`, "/", "\x95\\\x8e\xa6 a/b\n"},
		"big5":         {"\xa5| a|b\n", "|", ",", "\xa5| a,b\n"},
		"windows-1252": {"M\xfcller\n", "ller", "nster", "M\xfcnster\n"},
	} {
		b.put("f", c.file)
		call := args{"path": "f", "old_text": c.old, "new_text": c.now, "replace_all": true}
		b.fails("edit_file", call, "name its encoding")
		b.holds("f", c.file)
		call["encoding"] = encoding
		b.ok("edit_file", call)
		b.holds("f", c.want)
	}
	b.ok("write_file", args{"path": "new", "content": "Привет", "encoding": "cp1251"})
	b.holds("new", "\xcf\xf0\xe8\xe2\xe5\xf2")
	b.ok("write_file", args{"path": "wide", "content": "a", "encoding": "utf-16"})
	b.holds("wide", "\xff\xfea\x00")
}

// Each of these takes minutes where the work grows with the square of the input.
func TestManyLikePlacesAreEditedInOnePass(t *testing.T) {
	const places = 200_000
	b := setup(t, "line", strings.Repeat("some item,", places), "rows", strings.Repeat("\ta\n", places)+"\tb\n")
	b.ok("edit_file", args{"path": "line", "old_text": ",", "new_text": ",\n", "replace_all": true})
	b.holds("line", strings.Repeat("some item,\n", places))
	b.ok("edit_file", edit("rows", strings.Repeat(" a\n", places/2)+" b\n", " c\n"))
	b.holds("rows", strings.Repeat("\ta\n", places/2)+"\tc\n")
}

func TestLargeFilesWaitForRoomAndSmallOnesDoNot(t *testing.T) {
	b := setup(t, "large", strings.Repeat("x\n", smallFile), "small", "x\n")
	release, err := reserve(t.Context(), MaxOpenBytes)
	must(t, err)
	b.gives("read_file", args{"path": "small"}, "x\n")
	aborted := errors.New("aborted")
	for name, call := range map[string]args{"read_file": {"path": "large"}, "search_files": {"path": "large", "pattern": "x"}} {
		action, err := b.prepare(name, call)
		must(t, err)
		ctx, abort := context.WithCancelCause(t.Context())
		go abort(aborted)
		if _, err := action.Run(ctx, effect.Permit{}, io.Discard); !errors.Is(err, aborted) {
			t.Errorf("with no room, %s gave %v", name, err)
		}
	}
	release()
	b.ok("read_file", args{"path": "large"})
}

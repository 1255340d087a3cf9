package textfile

import (
	"bytes"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzDecodeAndRewrite(f *testing.F) {
	for _, seed := range []string{"a\r\nb\n", "caf\xe9 \x81\x93", "\xff\xfea\x00\n\x00", "\xfe\xff\xd8\x00", "é\xffé\r\n", bom + "x", "a\x00b\x00c\x00d\x00"} {
		f.Add([]byte(seed), "a\nc\nb\n")
	}
	f.Fuzz(func(t *testing.T, data []byte, content string) {
		file, ok := Decode(data)
		if !ok {
			return
		}
		if back, err := file.Bytes(); file.Lossy() != (err != nil) || err == nil && !bytes.Equal(back, data) {
			t.Fatalf("%q came back as %q, %v", data, back, err)
		}
		if !utf8.ValidString(file.View()) {
			t.Fatalf("view %q is not UTF-8", file.View())
		}
		if !utf8.Valid(data) || !utf8.ValidString(content) || strings.ContainsAny(content, "\r"+bom) {
			return
		}
		if got := file.Rewrite(content).View(); got != content {
			t.Fatalf("rewriting %q to %q gave %q", data, content, got)
		}
	})
}

func TestLongDiffIsCutButCounted(t *testing.T) {
	lines := MaxDiffBytes/3 + 1
	after := File{}.Rewrite(strings.Repeat("x\n", lines))
	d := Compare("f", nil, &after)
	if d.Added != lines || len(d.Unified) > MaxDiffBytes+100 || !strings.HasSuffix(d.Unified, "too long to show\n") {
		t.Errorf("added %d of %d lines, in %d bytes", d.Added, lines, len(d.Unified))
	}
}

package chat

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestImagesAsTerminalsDropThem(t *testing.T) {
	dir := t.TempDir()
	shot, other, notes := filepath.Join(dir, "Ann's shot 9.41\u202fAM.PNG"), filepath.Join(dir, "b.jpg"), filepath.Join(dir, "c.txt")
	for _, path := range []string{shot, other, notes} {
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	escaped := strings.NewReplacer(" ", `\ `, "'", `\'`).Replace(shot)
	for text, want := range map[string][]string{
		shot: {shot}, escaped + " ": {shot}, `"` + shot + `"`: {shot}, "'" + strings.ReplaceAll(shot, "'", `'\''`) + "' ": {shot},
		(&url.URL{Scheme: "file", Path: shot}).String() + "\r\n": {shot}, escaped + " " + other: {shot, other},
		"look at " + other: nil, notes: nil, dir + "/gone.png": nil, "b.jpg": nil, other + " 'unclosed": nil,
	} {
		if got := DroppedImages(text); !slices.Equal(got, want) {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}

func FuzzAQuotedWordComesBack(f *testing.F) {
	f.Add(`a 'b' \ "c"`)
	f.Fuzz(func(t *testing.T, word string) {
		word = "x" + strings.ToValidUTF8(strings.ReplaceAll(word, "\x00", ""), "")
		if got := shellWords("'" + strings.ReplaceAll(word, "'", `'\''`) + "' y"); !slices.Equal(got, []string{word, "y"}) {
			t.Errorf("%q gave %q", word, got)
		}
	})
}

package notes

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/palyra/palyra/pkg/base/text"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, content, want string }{
		{"a.MD", "\ufeff# Home\r\n\r\n## Wifi\r\nOn the fridge.\r\n```\r\n# code\r\n```\r\n## Call Ann\r\n# Work\r\nDesk 4", `["Home > Wifi\nOn the fridge.\n` + "```\\n# code\\n```" + `" "Home > Call Ann" "Work\nDesk 4"]`},
		{"a.txt", "# caf\xe9\r\r\rnext", `["# café\n\nnext"]`},
		{"a.txt", "\xff\xfeh\x00i\x00", `["hi"]`},
		{"a.jsonl", "\n{\"Text\":\"a\",\"key\":7,\"tags\":\"x,y\",\"more\":1}\r\n\n{\"text\":\"b\",\"key\":null}", `["a 7 x y" "b"]`},
		{"-", `{"text":"a"}`, `["a"]`},
		{"a.jsonl", "{\"text\":\"a\"}\n{\"txt\":\"b\"}", "a.jsonl:2: it has no text"},
		{"a.jsonl", `{"text":3}`, "a.jsonl:1: text"},
		{"a.jsonl", `[{"text":"a"}]`, "JSON array"},
		{"a.json", "[\n{\"text\":\"a\"}]", "JSON array"},
		{"a.json", `[1]`, `["[1]"]`},
		{"a.jsonl", `{“text”:"a"}`, "curly quotes"},
		{"a.jsonl", `{"text":"a","expireTime":"2031-03-01 00:00"}`, "is not a time like"},
		{"a.png", "\x89PNG\x00", "not text"},
		{"a.txt", strings.Repeat("a", MaxFileBytes+1), "notes.MaxFileBytes"},
		{"a.jsonl", `{"key":"k","text":"` + strings.Repeat("word ", wholeBytes/4) + `"}`, "word k#2"},
	} {
		f, err := Read(t.Context(), c.name, strings.NewReader(c.content))
		var items []string
		for _, item := range f.Items {
			items = append(items, strings.TrimSpace(strings.Join(append([]string{item.Text, item.Key}, item.Tags...), " ")))
		}
		if got := fmt.Sprintf("%q %v", items, err); !strings.Contains(got, c.want) {
			t.Errorf("%.60q: got %.200s, want %s", c.content, got, c.want)
		}
	}
}

func TestAFolderGivesOnlyItsNotes(t *testing.T) {
	t.Parallel()
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	for _, name := range []string{"a.md", "sub/b.TXT", "c.png", ".trash/d.md", "built/e.md", ".gitignore"} {
		_ = os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700)
		if err := os.WriteFile(filepath.Join(dir, name), []byte("built\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if got, _, err := Find(t.Context(), dir); !slices.Equal(got, []string{filepath.Join(dir, "a.md"), filepath.Join(dir, "sub", "b.TXT")}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func FuzzALineOfJSONComesBack(f *testing.F) {
	f.Add("a\r\n\u2028\x1a", "k", "x,y")
	f.Fuzz(func(t *testing.T, body, key, tag string) {
		body, key, tag = string([]rune(body)), string([]rune(key)), string([]rune(tag))
		if strings.TrimSpace(body) == "" || len(body) > wholeBytes {
			return
		}
		line, _ := json.Marshal(map[string]any{"text": body, "key": key, "tags": []string{tag}})
		got, err := Read(t.Context(), "a.jsonl", strings.NewReader(fmt.Sprintf("\ufeff%s\r\n\r\n%[1]s", line)))
		if err != nil || len(got.Items) != 2 || got.Items[1].Text != body || got.Items[1].Key != key || !slices.Equal(got.Items[0].Tags, []string{tag}) {
			t.Errorf("%s: got %v, %v", line, got.Items, err)
		}
	})
}

func FuzzChunksLoseNothing(f *testing.F) {
	f.Add("# a\n\nb. " + strings.Repeat("東京。word ", 300))
	f.Add(`{"text":"a","tags":["b"]}`)
	f.Fuzz(func(t *testing.T, content string) {
		_, _ = Read(t.Context(), "a.jsonl", strings.NewReader(content))
		content = text.Prose([]byte(content))
		for _, chunk := range chunks(content, true) {
			if !utf8.ValidString(chunk) || len(chunk) > chunkBytes+6*(headingRunes+3) {
				t.Errorf("bad chunk %q", chunk)
			}
		}
		joined := strings.Join(chunks(content, true), "\n")
		for word := range strings.FieldsSeq(content) {
			if strings.Trim(word, "#") != "" && len(content) < chunkBytes && !strings.Contains(joined, word) {
				t.Errorf("as Markdown, %q lost %q", content, word)
			}
		}
		squeeze := func(s string) string { return strings.Join(strings.Fields(s), "") }
		if got := squeeze(strings.Join(chunks(content, false), "")); got != squeeze(content) {
			t.Errorf("got %q from %q", got, content)
		}
	})
}

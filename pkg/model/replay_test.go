package model

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func writeFile(tb testing.TB, path, text string) string {
	tb.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

func TestAReplayPlaysTheTurnThatIsAskedFor(t *testing.T) {
	const first, second = `{"thinking":"hm","text":"a\n<b>","calls":[{"name":"read","input":{"n":1}}]}`, `{"text":"done"}`
	path := writeFile(t, filepath.Join(t.TempDir(), "turns.jsonl"), "\ufeff"+first+"\r\n\r\n"+second)
	f := &fixture{tb: t, route: resolve(t, newRouter(t, nil, nil), "replay/"+path, nil)}
	late, early := f.ask(Request{Turn: 1}), f.ask(Request{})
	equal(t, "turns", fmt.Sprint(outline(early), early.Stop, outline(late), late.Stop), "(hm)|a\n<b>|read{\"n\":1}toolsdoneend")
	equal(t, "shown", f.shown(TextEvent), "donea\n<b>")
	equal(t, "cost", *late.Usage.CostUSD, 0)
	f.fail(Request{Turn: 2}, Unavailable, "has 2 turns")
	var file bytes.Buffer
	equal(t, "error", EncodeReplay(&file, []Message{user("hi"), early.Message, late.Message}), nil)
	equal(t, "file", file.String(), first+"\n"+second+"\n")
}

func TestABadReplayFileIsRefusedByLine(t *testing.T) {
	path, r := filepath.Join(t.TempDir(), "turns.jsonl"), newRouter(t, nil, nil)
	for text, words := range map[string]string{
		"{}\n\n{\"txt\":\"a\"}": `line 3: json: unknown field "txt"`, `{"calls":[{"name":"a","input":[]}]}`: "must be an object", "{} {}": "line 1", "\n": "no turns",
	} {
		_, err := r.Resolve(t.Context(), "replay/"+writeFile(t, path, text), nil)
		contains(t, fmt.Sprint(err), words)
	}
	equal(t, "error", os.Truncate(path, MaxReplayBytes+1), nil)
	_, err := r.Resolve(t.Context(), "replay/"+path, nil)
	contains(t, fmt.Sprint(err), "MaxReplayBytes")
}

func FuzzReplay(f *testing.F) {
	f.Add([]byte("\ufeff{\"text\":\"a\",\"calls\":[{\"name\":\"b\",\"input\":{}}]}\r\n\n{}"))
	f.Fuzz(func(t *testing.T, text []byte) {
		turns, _ := parseReplay(text)
		for i := range turns {
			resp, _ := (&replay{turns: turns}).generate(t.Context(), Request{Turn: i}, func(Event) {})
			equal(t, "calls to run", resp.Stop == StopTools, len(turns[i].Calls) > 0)
		}
	})
}

func TestAReplayFileMayBeUTF16(t *testing.T) {
	path := filepath.Join(t.TempDir(), "turns.jsonl")
	equal(t, "error", os.WriteFile(path, []byte("\xff\xfe{\x00}\x00\r\x00\n\x00"), 0o600), nil)
	data, _ := readReplay(path)
	equal(t, "text", string(data), "{}\n")
}

package rpcline

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
)

// feed returns what the library gets of some input, and what the peer is told.
func feed(input string) (passed, refused string) {
	var out bytes.Buffer
	s := New(&out)
	go func() {
		s.pump(bufio.NewReader(strings.NewReader(input)))
		_ = s.feed.Close()
	}()
	got, _ := io.ReadAll(s)
	return string(got), out.String()
}

func TestMessageJustPastTheLimitIsRefusedByItsID(t *testing.T) {
	t.Parallel()
	for _, shape := range []string{`{"jsonrpc":"2.0","id":7,"method":"m","params":[%q]}`, `{"method":"m","params":[%q],"jsonrpc":"2.0","id":7}`} {
		fill := strings.Repeat("x", MaxMessageBytes-len(shape))
		passed, refused := feed(fmt.Sprintf(shape+"\n"+shape, fill+"x", fill))
		if len(passed) != MaxMessageBytes+1 || !strings.Contains(refused, `"id":7,`) || !strings.Contains(refused, "MaxMessageBytes") {
			t.Errorf("passed %d bytes, and said %s", len(passed), refused)
		}
	}
}

func TestPendingRequestsAreBoundedAndDistinct(t *testing.T) {
	var input strings.Builder
	for id := range MaxPending + 1 {
		fmt.Fprintf(&input, "\ufeff"+`{"jsonrpc":"2.0","id":%d,"method":"m"}`+"\r\n\r\n", id)
	}
	passed, refused := feed(input.String() + `{"jsonrpc":"2.0","id":0,"method":"m"}`)
	if strings.Count(passed, "\n") != MaxPending || !strings.Contains(refused, "MaxPending") || !strings.Contains(refused, "this id") {
		t.Errorf("passed %d, and said %s", strings.Count(passed, "\n"), refused)
	}
}

func FuzzBothSidesGetOnlyJSON(f *testing.F) {
	for _, seed := range []string{`{"jsonrpc":"2.0","id":"a","method":"m"}`, "[1]\n{", `{"id":null,"error":{}}`, `{"id":"\u2028","params":3}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		passed, refused := feed(input)
		for line := range strings.Lines(passed + refused) {
			if !json.Valid([]byte(line)) || line[0] != '{' {
				t.Errorf("%q is not a JSON object", line)
			}
		}
		if id := guessID([]byte(input), []byte(input)); id != nil && !json.Valid(id) {
			t.Errorf("guessed the id %q", id)
		}
	})
}

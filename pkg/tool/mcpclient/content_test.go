package mcpclient

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func FuzzMendingContentKeepsAMessageWhole(f *testing.F) {
	f.Add(`{"id":1,"result":{"content":[{"type":"text","text":"a"},{"type":"x"},null],"isError":true}}`)
	f.Add(`{"result":{"content":7}}`)
	f.Fuzz(func(t *testing.T, message string) {
		got, err := io.ReadAll(newKnownBody(io.NopCloser(strings.NewReader(message)), false))
		if err != nil {
			t.Fatal(err)
		}
		if json.Valid([]byte(message)) && (!json.Valid(got) || gjson.GetBytes(got, "id").Raw != gjson.Get(message, "id").Raw) {
			t.Errorf("%s became %s", message, got)
		}
		if !strings.Contains(message, "content") && !strings.Contains(message, `\`) && !bytes.Equal(got, []byte(message)) {
			t.Errorf("%s became %s", message, got)
		}
	})
}

// None of these is dialled: the refusal comes first.
func TestAPublicServerCannotSendTheLoginInside(t *testing.T) {
	for _, address := range []string{"http://localhost:1/", "https://127.0.0.1:1/", "https://[::ffff:127.0.0.1]:1/"} {
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
		if res, err := (discovery{}).RoundTrip(req); err == nil {
			res.Body.Close()
			t.Errorf("%s was reached", address)
		} else if !strings.Contains(err.Error(), "not a public https address") {
			t.Errorf("%s: got %v", address, err)
		}
	}
}

// Package embedtest gives tests the real embedding model, or a scripted endpoint.
package embedtest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

// Folder returns the folder of all-MiniLM-L6-v2, or skips the test.
func Folder(t testing.TB) string {
	t.Helper()
	const why = "PALYRA_TEST_EMBED_MODEL does not name the folder of all-MiniLM-L6-v2; see .ci/setup.d/embed.sh"
	dir := os.Getenv("PALYRA_TEST_EMBED_MODEL")
	if dir == "" && os.Getenv("PALYRA_TEST_ALL") == "1" {
		t.Fatal(why)
	}
	if dir == "" {
		t.Skip(why)
	}
	return dir
}

// Serve starts an embeddings endpoint and returns its base URL. Each topic is
// words with spaces between, and texts are alike if they touch the same topics.
// A text that touches none is like nothing.
func Serve(t testing.TB, topics ...string) string {
	type datum struct {
		Index     int       `json:"index"`
		Embedding []float32 `json:"embedding"`
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Input []string }
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil || r.URL.Path != "/v1/embeddings" {
			http.Error(w, "bad request", http.StatusBadRequest)
			return
		}
		var data []datum
		for i, text := range request.Input {
			data = append(data, datum{i, make([]float32, len(topics))})
			for j, topic := range topics {
				for word := range strings.FieldsSeq(topic) {
					data[i].Embedding[j] += float32(strings.Count(strings.ToLower(text), word))
				}
			}
		}
		_ = json.NewEncoder(w).Encode(map[string][]datum{"data": data})
	}))
	t.Cleanup(server.Close)
	return server.URL + "/v1"
}

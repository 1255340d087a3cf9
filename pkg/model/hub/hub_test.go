package hub

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestASilentHubIsGivenUpAndOneWithoutRangesStartsOver(t *testing.T) {
	const content = "the weights"
	var silent atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if silent.Load() {
			<-r.Context().Done()
		}
		fmt.Fprint(w, content)
	}))
	defer server.Close()
	path, file := filepath.Join(t.TempDir(), "m"), File{Path: "m", Size: int64(len(content)), SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(content)))}
	if err := os.WriteFile(path+".part", []byte(content[:4]), 0o600); err != nil {
		t.Fatal(err)
	}

	silent.Store(true)
	c := Client{Address: server.URL, Patience: 10 * time.Millisecond}
	_, listErr := c.Files(t.Context(), "o/r")
	for _, err := range []error{listErr, c.download(t.Context(), "o/r", file, path, func(int64) {})} {
		if !strings.Contains(fmt.Sprint(err), "nothing arrived for 10ms") {
			t.Errorf("got %v, want the silence named", err)
		}
	}

	silent.Store(false)
	c.Patience = time.Minute
	err := c.download(t.Context(), "o/r", file, path, func(int64) {})
	if got, _ := os.ReadFile(path); err != nil || string(got) != content {
		t.Errorf("got %q and %v, want %q", got, err, content)
	}
}

func TestAListingIsFollowedToItsLastPageWithTheSavedToken(t *testing.T) {
	home := t.TempDir()
	if err := os.WriteFile(filepath.Join(home, "token"), []byte("hf_saved\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("cursor") == "" {
			w.Header().Set("Link", `<https://elsewhere.invalid/tree?cursor=two>; rel="next"`)
		}
		fmt.Fprintf(w, `[{"path":"%s/%s"}]`, r.URL.Query().Get("cursor"), r.Header.Get("Authorization"))
	}))
	defer server.Close()
	token := Token(func(name string) string { return map[string]string{"HF_HOME": home}[name] })
	files, err := Client{Address: server.URL, Token: token, Patience: time.Minute}.Files(t.Context(), "o/r")
	if got, want := fmt.Sprint(files, err), "[{/Bearer hf_saved 0 } {two/Bearer hf_saved 0 }] <nil>"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

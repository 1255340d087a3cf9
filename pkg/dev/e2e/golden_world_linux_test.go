package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

// A golden home's workspaces are always here, since their paths are part of
// hashed and encrypted records. The home itself may be anywhere.
const (
	goldenRoot = "/tmp/palyra-golden"
	goldenWork = goldenRoot + "/work"
	goldenBusy = goldenRoot + "/busy"
)

// A golden home's secrets.
const (
	goldenOwnerToken = "example-owner-token"
	goldenCIToken    = "example-ci-token"
	goldenPassphrase = "example backup passphrase"
	goldenSecret     = "example-secret-value"
	goldenKey        = "example-model-key"
	goldenLogin      = "example-login-token"
)

// takeGoldenRoot makes goldenRoot, empty, and keeps other tests and processes out of it until the test ends.
func takeGoldenRoot(t *testing.T) {
	lock := must(os.OpenFile(goldenRoot+".lock", os.O_RDONLY|syscall.O_NOFOLLOW|createIfMissing(goldenRoot+".lock"), 0o644))
	t.Cleanup(func() { _ = lock.Close() })
	pt.Eventually(t, "another test to leave "+goldenRoot, func() bool { return syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil })
	must(0, os.RemoveAll(goldenRoot))
	must(0, os.Mkdir(goldenRoot, 0o755))
	t.Cleanup(func() { _ = os.RemoveAll(goldenRoot) })
}

// createIfMissing avoids O_CREATE on another user's file in /tmp, which Linux refuses.
func createIfMissing(path string) int {
	if _, err := os.Lstat(path); err == nil {
		return 0
	}
	return os.O_CREATE
}

// goldenWorld is a home, and the servers around it.
type goldenWorld struct {
	*pt.Home
	model      *modeltest.Server
	site       *httptest.Server // embeddings, and a page with a login
	reembedded atomic.Bool
}

func newGoldenWorld(t *testing.T) *goldenWorld {
	takeGoldenRoot(t)
	w := &goldenWorld{model: modeltest.NewFunc(t, goldenModel())}
	w.site = httptest.NewServer(w)
	t.Cleanup(w.site.Close)
	w.Home = pt.New(t)
	w.Workspace = goldenWork
	must(0, os.Mkdir(goldenWork, 0o755))
	return w
}

// point makes config.toml name this world's servers.
func (w *goldenWorld) point() {
	w.OK("config", "set", "providers.lab.base_url", w.model.URL)
	w.OK("config", "set", "memory.base_url", w.site.URL)
}

func (w *goldenWorld) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/login" {
		http.SetCookie(out, &http.Cookie{Name: "user", Value: "example"})
	}
	if !strings.HasSuffix(r.URL.Path, "/embeddings") {
		_, _ = fmt.Fprintf(out, "<!doctype html><h1>Cookies: %s</h1>", r.Header.Get("Cookie"))
		return
	}
	var asked struct{ Input []string }
	_ = json.NewDecoder(r.Body).Decode(&asked)
	var vectors []string
	for i, text := range asked.Input {
		vector := "[0,1,0,0]"
		if strings.Contains(text, "dog") || strings.Contains(text, "puppy") {
			vector = "[1,0,0,0]"
		}
		if strings.Contains(text, "Biscuit") {
			w.reembedded.Store(true)
		}
		vectors = append(vectors, fmt.Sprintf(`{"index":%d,"embedding":%s}`, i, vector))
	}
	_, _ = fmt.Fprintf(out, `{"data":[%s]}`, strings.Join(vectors, ","))
}

// goldenModel makes the call that a prompt "TOOL JSON" spells out, and then repeats the end of its result.
// It puts the secret itself for THE-SECRET, so that the call is stored encrypted.
func goldenModel() modeltest.Script {
	var dropped atomic.Bool
	return func(r modeltest.Request) modeltest.Turn {
		prompt, _, _ := strings.Cut(r.LastUserText, "\n")
		name, input, isCall := strings.Cut(prompt, ` {"`)
		switch {
		case summarizing(r):
			return pt.Say("They spoke of lighthouses.")
		case prompt == "rejected picture" && r.Messages[len(r.Messages)-1].Images > 0:
			return modeltest.Turn{Status: 400, Message: "Could not process image"}
		case prompt == "dropped answer" && !dropped.Swap(true):
			return modeltest.Turn{Text: "Half of an", Fault: modeltest.Cut, Drip: 30 * time.Millisecond}
		case isCall && r.Step == 0:
			return modeltest.Turn{Thinking: "A tool will do.", Calls: []modeltest.Call{{Name: name, Input: `{"` + strings.ReplaceAll(input, "THE-SECRET", goldenSecret)}}}
		case isCall:
			result := r.Results[len(r.Results)-1].Text
			return pt.Say("result: " + strings.ToValidUTF8(result[max(0, len(result)-300):], ""))
		}
		return pt.Say("Noted.")
	}
}

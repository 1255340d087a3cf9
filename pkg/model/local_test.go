//go:build unix

package model

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/palyra/palyra/pkg/model/llama"
	"github.com/palyra/palyra/pkg/store/config"
)

// TestMain lets the test binary stand in for llama-server, and for a daemon to be killed.
func TestMain(m *testing.M) {
	switch {
	case filepath.Base(os.Args[0]) == "llama-server":
		fakeLlama()
	case len(os.Args) == 4 && os.Args[1] == "daemon":
		r := NewRouter(RouterConfig{Dir: os.Args[2]})
		server, _, err := r.llama.Acquire(llama.Spec{Program: os.Args[3], File: os.Args[3]})
		if err == nil {
			err = server.Ready(context.Background())
		}
		if err != nil {
			panic(err)
		}
		fmt.Println(server.Base.Host)
		time.Sleep(time.Minute)
	default:
		os.Exit(m.Run())
	}
}

// fakeLlama answers with its own address, if given its key.
func fakeLlama() {
	if slices.Contains(os.Args, "--broken") {
		fmt.Println("failed to load model")
		os.Exit(3)
	}
	address := "127.0.0.1:" + os.Args[len(os.Args)-1]
	panic(http.ListenAndServe(address, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/health" && !slices.Contains(os.Args, "--slow"):
			fmt.Fprint(w, `{"status":"ok"}`)
		case slices.Contains(os.Args, "--crash"):
			os.Exit(4)
		case r.Header.Get("Authorization") == "Bearer "+os.Getenv("LLAMA_API_KEY"):
			fmt.Fprint(w, whole(content(address)).Body)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	})))
}

// fakePath is a PATH that holds the fake llama-server.
func fakePath(t *testing.T) string {
	dir := t.TempDir()
	self, err := os.Executable()
	equal(t, "error", errors.Join(err, os.Symlink(self, filepath.Join(dir, "llama-server"))), nil)
	return dir
}

func serveLocal(t *testing.T, local config.Local) (*fixture, *Router) {
	local.Model = writeFile(t, filepath.Join(t.TempDir(), "m.gguf"), "GGUF")
	r := newRouter(t, &config.Config{Local: local}, nil)
	return &fixture{tb: t, route: resolve(t, r, "", Env{"PATH": fakePath(t), "PALYRA_DISCOVER": "off"})}, r
}

func awaitClosed(t *testing.T, address string) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return
		}
		conn.Close()
	}
	t.Fatalf("llama-server still listens on %s", address)
}

func TestLocalSharesOneServerUntilClosed(t *testing.T) {
	t.Parallel()
	f, r := serveLocal(t, config.Local{})
	equal(t, "a server before the first call", isFile(filepath.Join(r.cfg.Dir, "llama-server.log")), false)
	address := outline(f.ask(request()))
	equal(t, "second server", outline(f.ask(request())), address)
	r.Close()
	awaitClosed(t, address)
	f.fail(request(), Unavailable, "stopping")
}

func TestLocalStopsWhenIdleAndStartsAgain(t *testing.T) {
	t.Parallel()
	f, _ := serveLocal(t, config.Local{IdleTimeout: config.Duration{Duration: time.Millisecond}})
	awaitClosed(t, outline(f.ask(request())))
	f.ask(request())
	equal(t, "starts", strings.Count(f.shown(NoticeEvent), "Starting"), 2)
}

func TestLocalSaysWhyItsServerFailed(t *testing.T) {
	t.Parallel()
	f, _ := serveLocal(t, config.Local{Args: []string{"--broken"}})
	f.fail(request(), Unavailable, "exit status 3", "failed to load model", "llama-server.log")
	f, _ = serveLocal(t, config.Local{Args: []string{"--slow"}, StartTimeout: config.Duration{Duration: 50 * time.Millisecond}})
	f.fail(request(), Unavailable, "local.start_timeout")
	f, _ = serveLocal(t, config.Local{Args: []string{"--crash"}})
	f.fail(request(), Unavailable, "exit status 4")
	contains(t, f.shown(RetryEvent), "Starting it again")
}

func TestLlamaServerDiesWithAKilledDaemon(t *testing.T) {
	t.Parallel()
	daemon := exec.CommandContext(t.Context(), os.Args[0], "daemon", t.TempDir(), filepath.Join(fakePath(t), "llama-server"))
	out, _ := daemon.StdoutPipe()
	equal(t, "error", daemon.Start(), nil)
	address, err := bufio.NewReader(out).ReadString('\n')
	equal(t, "error", errors.Join(err, daemon.Process.Kill()), nil)
	contains(t, fmt.Sprint(daemon.Wait()), "killed")
	awaitClosed(t, strings.TrimSpace(address))
}

func TestADownloadIsAskedForResumedAndChecked(t *testing.T) {
	t.Parallel()
	weights := bytes.Repeat([]byte("GGUF"), 1000)
	var fetches atomic.Int64
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/api/models/o/r/tree/main":
			fmt.Fprintf(w, `[{"path":"m-Q8_0.gguf"},{"path":"m.q4_k_m.gguf","size":4000,"lfs":{"oid":"%x"}}]`, sha256.Sum256(weights))
		case "/o/r/resolve/main/m.q4_k_m.gguf":
			switch fetches.Add(1) {
			case 1:
				fmt.Fprint(w, strings.Repeat("x", 4000))
			case 2: // breaks off
				w.Header().Set("Content-Length", "4000")
				fmt.Fprint(w, string(weights[:1000]))
			default:
				equal(t, "range", r.Header.Get("Range"), "bytes=1000-")
				http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(weights))
			}
		default:
			http.NotFound(w, r)
		}
	}))
	defer hub.Close()
	daemon := Env{"HF_ENDPOINT": hub.URL, "PATH": fakePath(t), "PALYRA_DISCOVER": "off"}
	r := newRouter(t, nil, daemon)
	contains(t, fmt.Sprint(r.Pull(t.Context(), "o/r", nil, nil)), "PALYRA_DISCOVER=off")
	delete(daemon, "PALYRA_DISCOVER")
	for name, words := range map[string]string{"o/none": "404", "o/r:Q2": "m-Q8_0.gguf", "o/r:q8_0": "no checksum", "o/../../x.gguf": "Hugging Face name"} {
		contains(t, fmt.Sprint(r.Pull(t.Context(), name, nil, nil)), words)
	}
	for _, words := range []string{"checksum is wrong", "try again"} {
		contains(t, fmt.Sprint(r.Pull(t.Context(), "o/r", nil, nil)), words)
		_, err := r.Resolve(t.Context(), "local/o/r", nil)
		if needed, ok := errors.AsType[*DownloadNeededError](err); !ok || *needed != (DownloadNeededError{"o/r", 4000}) {
			t.Fatalf("got %v, want a download of 4000 bytes", err)
		}
	}
	var last [2]int64
	equal(t, "error", r.Pull(t.Context(), "o/r", nil, func(done, total int64) { last = [2]int64{done, total} }), nil)
	equal(t, "progress", last, [2]int64{4000, 4000})
	got, _ := os.ReadFile(resolve(t, r, "local/o/r", Env{"PALYRA_DISCOVER": "off"}).backends[0].(*localModel).spec.File)
	equal(t, "file", string(got), string(weights))
}

func TestLiveModelStreamsAnAnswer(t *testing.T) {
	gguf := os.Getenv("PALYRA_TEST_GGUF")
	if _, err := llama.Find(os.Getenv("PATH")); err != nil || gguf == "" {
		const reason = "needs llama-server and PALYRA_TEST_GGUF: see .ci/setup.d/llama.sh"
		if os.Getenv("PALYRA_TEST_ALL") == "1" {
			t.Fatal(reason)
		}
		t.Skip(reason)
	}
	t.Parallel()
	r := newRouter(t, &config.Config{Local: config.Local{ContextWindow: 1024, Args: []string{"--temp", "0", "--threads", "1"}}}, nil)
	f := &fixture{tb: t, route: resolve(t, r, "local/"+gguf, Env{"PATH": os.Getenv("PATH")})}
	resp := f.ask(Request{Messages: []Message{user("What is the capital of France?")}, MaxOutputTokens: 16})
	contains(t, f.shown(TextEvent), "Paris")
	equal(t, "streamed and counted", len(f.events) > 3 && resp.Usage.Input > 0 && resp.Usage.Output > 0, true)
	f.fail(Request{Messages: []Message{user(strings.Repeat("word ", 2000))}}, Overflow)

	req := followUp(&Response{Message: Message{Role: Assistant, Parts: []Part{callPart("a")}}}, user("Use the read tool on the path notes.txt."))
	req.MaxOutputTokens = 24
	resp = f.ask(req)
	t.Logf("asked for a tool call, the model stopped with %q after %q", resp.Stop, outline(resp))

	local := f.route.backends[0].(*localModel)
	server, err := local.acquire(t.Context(), func(Event) {})
	if err != nil {
		t.Fatal(err)
	}
	keyless := local.target
	keyless.base = server.Base
	f.route = &Route{backends: []backend{&keyless}}
	f.fail(request(), Auth)
}

// Package ntfytest runs the real ntfy server on loopback, and reads it as a phone would.
package ntfytest

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Token may read and write every topic. Strangers may use only those that begin with "open",
// and write to those that begin with "private" and end in "-replies".
const Token = "tk_0123456789abcdefghijklmnopqrs"

// Server is a running ntfy.
type Server struct {
	URL string
	tb  testing.TB
}

// New starts a server, which ends with the test. It skips the test without ntfy, or under PALYRA_TEST_ALL=1 fails it.
func New(tb testing.TB) *Server {
	tb.Helper()
	binary, err := exec.LookPath("ntfy")
	if err != nil && os.Getenv("PALYRA_TEST_ALL") == "1" {
		tb.Fatal("needs ntfy on PATH")
	} else if err != nil {
		tb.Skip("needs ntfy on PATH")
	}
	// ntfy cannot say which port it was given, and a free one may be taken before it starts. So it listens on a socket file.
	dir, err := os.MkdirTemp("", "ntfy")
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = os.RemoveAll(dir) })
	socket := filepath.Join(dir, "socket")
	const hash = "$2a$10$B8vN1uD4CIwm4U1zM2WdcuSsAcym850HAZj6x0.ini4n.Jtb/lhti" // of a password that nothing uses
	config := strings.Join([]string{
		`listen-http: ""`, "listen-unix: " + socket, "auth-file: " + filepath.Join(dir, "users.db"), "auth-default-access: deny-all",
		`auth-users: ["keeper:` + hash + `:user"]`, `auth-tokens: ["keeper:` + Token + `"]`,
		`auth-access: ["keeper:*:rw", "*:open*:rw", "*:private*-replies:write-only"]`,
	}, "\n")
	if err := os.WriteFile(filepath.Join(dir, "server.yml"), []byte(config), 0o600); err != nil {
		tb.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	var log strings.Builder
	cmd := exec.CommandContext(ctx, binary, "serve", "--config", filepath.Join(dir, "server.yml"))
	cmd.Env = []string{}
	cmd.Stderr = &log
	if err := cmd.Start(); err != nil {
		tb.Fatal(err)
	}
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(ended)
	}()
	tb.Cleanup(func() {
		stop()
		<-ended
	})
	for deadline := time.After(time.Minute); ; {
		if conn, err := net.Dial("unix", socket); err == nil {
			_ = conn.Close()
			return &Server{URL: "http://" + forward(tb, socket), tb: tb}
		}
		select {
		case <-ended:
			tb.Fatalf("ntfy ended: %s", &log)
		case <-deadline:
			tb.Fatal("ntfy does not listen")
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// forward returns a port on loopback that leads to a socket file.
func forward(tb testing.TB, socket string) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = l.Close() })
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for {
			client, err := l.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("unix", socket)
			if err != nil {
				_ = client.Close()
				continue
			}
			go pipe(server, client)
			go pipe(client, server)
		}
	}()
	return l.Addr().String()
}

// Message is a notification.
type Message struct {
	ID, Title, Message, Click string
	Actions                   []Action
}

// Action is a button.
type Action struct {
	Action, Label, URL, Body string
	Headers                  map[string]string
}

// Subscribe follows a topic from its first message, until the test ends. It does not poll, which ntfy would soon refuse.
func (s *Server) Subscribe(topic string) <-chan Message {
	s.tb.Helper()
	req, _ := http.NewRequestWithContext(s.tb.Context(), http.MethodGet, s.URL+"/"+topic+"/json?since=all", nil) // the address is good
	req.Header.Set("Authorization", "Bearer "+Token)
	res, err := http.DefaultClient.Do(req) //nolint:bodyclose // the goroutine closes it
	if err != nil || res.StatusCode != http.StatusOK {
		s.tb.Fatalf("subscribe: %v, %v", res, err)
	}
	messages := make(chan Message, 1000)
	go func() {
		defer res.Body.Close()
		seen := map[string]bool{} // one that is published as the subscription begins comes twice
		for events := json.NewDecoder(res.Body); ; {
			var m Message
			if events.Decode(&m) != nil {
				return
			}
			if m.Message != "" && !seen[m.ID] {
				seen[m.ID] = true
				messages <- m
			}
		}
	}()
	return messages
}

// Press does what the app does for an http action.
func (s *Server) Press(a Action) {
	s.tb.Helper()
	req, err := http.NewRequestWithContext(s.tb.Context(), http.MethodPost, a.URL, strings.NewReader(a.Body))
	if err != nil {
		s.tb.Fatal(err)
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		s.tb.Fatal(err)
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		s.tb.Fatalf("pressing %s: %s", a.Label, res.Status)
	}
}

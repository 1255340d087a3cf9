//go:build unix

package tether

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

// sleeper leaves a grandchild that holds its output open, and then runs rest.
func sleeper(out *os.File, rest string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", "-c", "sleep 600 & echo up; "+rest)
	cmd.Stdout = out
	return cmd
}

func TestMain(m *testing.M) {
	if os.Getenv("TETHER_OWNER") != "" {
		_ = Run(context.Background(), sleeper(os.Stdout, "wait"))
		return
	}
	os.Exit(m.Run())
}

// Pitfall 20.
func TestAGrandchildEndsWithItsOwner(t *testing.T) {
	for name, start := range map[string]func(out *os.File) (end func()){
		"the program ends": func(out *os.File) func() {
			_ = Run(t.Context(), sleeper(out, "true"))
			return func() {}
		},
		"the context ends": func(out *os.File) func() {
			ctx, cancel := context.WithCancel(t.Context())
			cmd := sleeper(out, "wait")
			own, _ := syscall.Dup(int(out.Fd())) // since out is closed while Run is still under way
			syscall.CloseOnExec(own)
			copied := os.NewFile(uintptr(own), "out")
			cmd.Stdout = copied
			go func() {
				_ = Run(ctx, cmd)
				copied.Close()
			}()
			return cancel
		},
		"the process is killed": func(out *os.File) func() {
			p, _ := Spawn(sleeper(out, "wait"))
			return p.Kill
		},
		"the owner is killed outright": func(out *os.File) func() {
			owner := exec.Command(os.Args[0])
			owner.Env, owner.Stdout = append(os.Environ(), "TETHER_OWNER=1"), out
			_ = owner.Start()
			return func() { _, _ = owner.Process.Kill(), owner.Wait() }
		},
	} {
		r, w, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		_ = r.SetReadDeadline(time.Now().Add(time.Minute))
		end := start(w)
		if line, err := bufio.NewReader(r).ReadString('\n'); line != "up\n" {
			t.Fatalf("%s: it said %q, %v", name, line, err)
		}
		w.Close()
		end()
		if _, err := io.ReadAll(r); err != nil {
			t.Errorf("%s: the grandchild still holds its output: %v", name, err)
		}
		r.Close()
	}
}

// Package tmuxtest drives a program in a tmux server of its own.
package tmuxtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const patience = 90 * time.Second

// Terminal is one window. After its first error it does nothing more, and Err has the cause.
type Terminal struct {
	Err error
	dir string
	env []string
}

// Start runs a shell command in a folder, with env as its whole environment.
func Start(folder string, env []string, width, height int, command string) *Terminal {
	t := &Terminal{env: env}
	t.dir, t.Err = os.MkdirTemp("", "tmux-") // short, as a socket's path must be
	t.Do("new-session", "-d", "-x", strconv.Itoa(width), "-y", strconv.Itoa(height), "-c", folder, "sh", "-c", command)
	return t
}

func (t *Terminal) command(args ...string) *exec.Cmd {
	cmd := exec.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", filepath.Join(t.dir, "s")}, args...)...)
	cmd.Env = t.env
	return cmd
}

// Do runs a tmux command, and returns its output.
func (t *Terminal) Do(args ...string) string {
	if t.Err != nil {
		return ""
	}
	out, err := t.command(args...).CombinedOutput()
	if err != nil {
		t.Err = fmt.Errorf("tmux %s: %w: %s", strings.Join(args, " "), err, out)
	}
	return string(out)
}

// Press presses keys by their names in tmux, such as Enter or C-c.
func (t *Terminal) Press(keys ...string) { t.Do(append([]string{"send-keys"}, keys...)...) }

// Type types a text.
func (t *Terminal) Type(text string) { t.Do("send-keys", "-l", "--", text) }

// Screen returns the text on the screen.
func (t *Terminal) Screen() string { return t.Do("capture-pane", "-p") }

// Until waits for the screen to meet a condition.
func (t *Terminal) Until(what string, holds func(screen string) bool) {
	for began := time.Now(); t.Err == nil; time.Sleep(10*time.Millisecond + time.Since(began)/20) {
		if screen := t.Screen(); holds(screen) {
			return
		} else if time.Since(began) > patience {
			t.Err = fmt.Errorf("gave up waiting for %s on:\n%s", what, screen)
		}
	}
}

// Await waits until the screen shows a text.
func (t *Terminal) Await(text string) {
	t.Until(strconv.Quote(text), func(screen string) bool { return strings.Contains(screen, text) })
}

// Close ends the server, and with it the program.
func (t *Terminal) Close() {
	_ = t.command("kill-server").Run()
	_ = os.RemoveAll(t.dir)
}

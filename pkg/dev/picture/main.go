// Command picture makes docs/tui.png: it plays a short session to the real
// binary in tmux, and has Chromium draw that screen. The model and its price are
// scripted; the tools really run. Run it from the repository's root.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/palyra/palyra/pkg/model/modeltest"
	"github.com/palyra/palyra/pkg/ui/tui/tmuxtest"
)

const columns, rows = 100, 41

const settings = `[models."openai/scripted"]
context_window = 32000
input_usd_per_million = 3.0
output_usd_per_million = 15.0
`

func script() modeltest.Script {
	call := func(name, input string) []modeltest.Call { return []modeltest.Call{{Name: name, Input: input}} }
	return modeltest.ByStep(
		modeltest.Turn{Thinking: "A long hang after failures sounds like a backoff with no ceiling.", Calls: call("search_files", `{"pattern":"backoff"}`)},
		modeltest.Turn{Calls: call("read_file", `{"path":"retry.py"}`)},
		modeltest.Turn{Calls: call("edit_file", `{"path":"retry.py","old_text":"base * 2**attempt","new_text":"min(base * 2**attempt, 30)"}`)},
		modeltest.Turn{Calls: call("shell", `{"command":"python3 -B -m unittest 2>&1 | tail -3"}`)},
		modeltest.Turn{
			Text: "The delay doubled **without a limit**. `backoff` now stops at 30 seconds:\n\n" +
				"| Attempt | Before | After |\n|---|--:|--:|\n| 3 | 4 s | 4 s |\n| 12 | 34 min | 30 s |",
			Calls: call("shell", `{"command":"git push origin cap-backoff","unsandboxed":true}`), Drip: 100 * time.Millisecond,
		},
	)
}

const code = `def backoff(attempt: int, base: float = 0.5) -> float:
    """Seconds to wait before a retry."""
    return base * 2**attempt
`

const tests = `import unittest
from retry import backoff

class Backoff(unittest.TestCase):
    def test_doubles(self):
        self.assertEqual(backoff(2), 2)

    def test_is_capped(self):
        self.assertEqual(backoff(12), 30)
`

func main() {
	out := flag.String("o", "docs/tui.png", "the `file` to write")
	light := flag.Bool("light", false, "draw a light terminal")
	keys := flag.String("type", "", "a `text` to type at the end, such as /")
	flag.Parse()
	if err := picture(*out, *light, *keys); err != nil {
		log.Fatal(err)
	}
}

func picture(out string, light bool, keys string) error {
	dir, err := os.MkdirTemp("", "palyra-picture-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	screen, err := play(dir, keys)
	if err != nil {
		return err
	}
	page := filepath.Join(dir, "screen.html")
	if err := os.WriteFile(page, []byte(toHTML(screen, light)), 0o600); err != nil {
		return err
	}
	if out, err = filepath.Abs(out); err != nil {
		return err
	}
	// The page is our own, and Chromium's sandbox cannot start as root.
	return run(nil, "chromium", "--headless", "--no-sandbox", "--disable-background-networking", "--hide-scrollbars", "--user-data-dir="+filepath.Join(dir, "chromium"),
		"--default-background-color=00000000", "--force-device-scale-factor=2", fmt.Sprintf("--window-size=%d,%d", pageWidth, pageHeight), "--screenshot="+out, "file://"+page)
}

func run(env []string, name string, args ...string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env = env
	if said, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", name, err, said)
	}
	return nil
}

// play returns the last screen of the session, with its colours.
func play(dir, keys string) (string, error) {
	binary, work, home := filepath.Join(dir, "palyra"), filepath.Join(dir, "uploader"), filepath.Join(dir, "home")
	if err := errors.Join(os.Mkdir(work, 0o700), os.Mkdir(home, 0o700)); err != nil {
		return "", err
	}
	for path, content := range map[string]string{filepath.Join(home, "config.toml"): settings, filepath.Join(work, "retry.py"): code, filepath.Join(work, "test_retry.py"): tests} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			return "", err
		}
	}
	if err := run(nil, "go", "build", "-ldflags=-w", "-o", binary, "."); err != nil {
		return "", err
	}
	model := modeltest.Start(script())
	defer model.Close()
	env := append(model.Environ(modeltest.Chat), "PATH="+os.Getenv("PATH"), "HOME="+dir, "PALYRA_HOME="+home, "PALYRA_DISCOVER=off", "LANG=C.UTF-8", "COLORTERM=truecolor")
	defer func() { _ = run(env, binary, "daemon", "stop") }()
	t := tmuxtest.Start(work, env, columns, rows, "../palyra tui")
	defer t.Close()
	t.Await("scripted ✓")
	t.Type("/title Cap the retry delay\r")
	t.Await("now called")
	t.Type("Uploads hang for half an hour after a few failures. Find out why, fix it, and push.\r")
	t.Await("y once")
	if keys != "" {
		t.Type(keys)
		t.Await("esc close")
	}
	screen := t.Do("capture-pane", "-p", "-e", "-N")
	return screen, t.Err
}

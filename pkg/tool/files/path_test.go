//go:build unix

package files

import (
	"os"
	"syscall"
	"testing"
)

func TestPathsStayInsideTheWorkspace(t *testing.T) {
	b := setup(t, "../outside/f", "secret", "../artifacts/log", "output", "../work2/f", "secret", "real", "a")
	for link, target := range map[string]string{"out": "../outside", "dangling": b.path("../outside/new"), "in": "real", "loop": "loop"} {
		must(t, os.Symlink(target, b.path(link)))
	}
	for _, path := range []string{"../outside/f", "out/f", "dangling", "../work2/f", "out/../work2/f", "no/../out/f"} {
		b.fails("read_file", args{"path": path}, "outside the workspace")
		b.fails("write_file", args{"path": path, "content": "x"}, "outside the workspace")
	}
	b.fails("read_file", args{"path": "loop"}, "loop")
	b.gives("search_files", args{"pattern": "secret"}, "No matches.\n")
	b.gives("read_file", args{"path": b.env.Artifacts + "/log"}, "output")
	b.fails("write_file", args{"path": b.env.Artifacts + "/log", "content": "x"}, "outside the workspace")
	b.ok("edit_file", edit("in", "a", "b"))
	b.holds("real", "b")
}

func TestLinkThatAppearsAfterPrepareIsNotFollowed(t *testing.T) {
	b := setup(t, "private/f", "same", "../outside/f", "same")
	for _, target := range []string{"private", "../outside"} {
		b.put("d/f", "same")
		write, writeErr := b.prepare("write_file", args{"path": "d/f", "content": "x"})
		read, readErr := b.prepare("read_file", args{"path": "d/f"})
		must(t, os.RemoveAll(b.path("d")))
		must(t, os.Symlink(target, b.path("d")))
		_, writeErr = b.run(write, writeErr)
		if _, readErr = b.run(read, readErr); readErr == nil || writeErr == nil {
			t.Errorf("through %s: read %v, write %v", target, readErr, writeErr)
		}
		b.holds(target+"/f", "same")
		must(t, os.Remove(b.path("d")))
	}
}

func TestPipeNeverHangsACall(t *testing.T) {
	b := setup(t)
	must(t, syscall.Mkfifo(b.path("pipe"), 0o644))
	must(t, syscall.Mkfifo(b.path(".gitignore"), 0o644))
	b.fails("read_file", args{"path": "pipe"}, "not a regular file")
	b.fails("write_file", args{"path": "pipe", "content": ""}, "not a regular file")
	b.fails("list_files", args{"path": "pipe"}, "not a folder")
	b.gives("search_files", args{"pattern": "x"}, "No matches.\n")
}

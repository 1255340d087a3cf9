package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

func BenchmarkEightSubtasksWithin130PercentOfOne(b *testing.B) {
	h, _ := pt.WithModel(b, func(r modeltest.Request) modeltest.Turn {
		n, err := strconv.Atoi(r.LastUserText)
		switch {
		case err != nil:
			time.Sleep(time.Second)
			return pt.Say("waited")
		case r.Step == 0:
			var turn modeltest.Turn
			for i := range n {
				turn.Calls = append(turn.Calls, pt.Call("delegate", "prompt", fmt.Sprint("wait ", i)).Calls...)
			}
			return turn
		}
		return pt.Say(fmt.Sprint(len(slices.DeleteFunc(r.Results, func(r modeltest.Result) bool { return r.Text != "waited" }))))
	})
	fanOut := func(n string) time.Duration {
		return timed(func() {
			if got := h.OK("agent", "run", n); got != n {
				b.Fatalf("%s of %s sub-tasks answered", got, n)
			}
		})
	}
	h.OK("daemon", "token")
	var one, eight []time.Duration
	for range 5 {
		one, eight = append(one, fanOut("1")), append(eight, fanOut("8"))
	}
	b.ReportMetric(median(eight), "median-ms")
	b.ReportMetric(median(eight)/median(one), "times-one")
	b.ReportMetric(0, "ns/op")
}

func shell(b *testing.B, h *pt.Home, script string) string {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = h.Workspace, h.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		b.Fatalf("%s: %v: %s", script, err, out)
	}
	return string(out)
}

// goRepository makes the workspace a repository of a part of Go's own source, packed as a clone is.
func goRepository(b *testing.B, h *pt.Home, part string) {
	pt.Program(b, "git")
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err == nil {
		err = os.CopyFS(h.Workspace, os.DirFS(filepath.Join(strings.TrimSpace(string(root)), "src", part)))
	}
	if err != nil {
		b.Fatal(err)
	}
	shell(b, h, "git init -q; git -c core.bigFileThreshold=1 add .; git -c user.name=a -c user.email=a@example.invalid -c gc.auto=0 commit -qm first")
}

// Each begins with nothing left to write to the disk.
func BenchmarkCopyOfTheGoTreeWithin130PercentOfGitWorktree(b *testing.B) {
	h := pt.New(b)
	goRepository(b, h, "")
	sessions := h.Client().Sessions()
	var gits, ours []time.Duration
	for i := range 5 {
		shell(b, h, "sync")
		gits = append(gits, timed(func() { shell(b, h, fmt.Sprint("git worktree add -q ../linked", i)) }))
		shell(b, h, "sync")
		var made *v1.CreateSessionResponse
		var err error
		ours = append(ours, timed(func() {
			made, err = sessions.CreateSession(b.Context(), &v1.CreateSessionRequest{Workspace: h.Workspace, Worktree: true})
		}))
		if err != nil || shell(b, h, "git -C "+made.Session.Workspace+" status --short") != "" {
			b.Fatal("the copy is not whole: ", err)
		}
	}
	b.ReportMetric(float64(strings.Count(shell(b, h, "git ls-files"), "\n")), "files")
	b.ReportMetric(median(gits), "git-ms")
	b.ReportMetric(median(ours)/median(gits), "times-git")
	b.ReportMetric(0, "ns/op")
}

// Each session has run a command and edited a file, and waits for the model. Growth is over an idle daemon's memory.
func BenchmarkTwentyCopiesGrowMemoryWithin10TimesTwo(b *testing.B) {
	added := func(sessions int) float64 {
		var atWork sync.WaitGroup
		atWork.Add(sessions)
		h, _ := pt.WithModel(b, func(r modeltest.Request) modeltest.Turn {
			switch r.Step {
			case 0:
				return pt.Shell("grep -rl Listen . | wc -l")
			case 1:
				return pt.Call("edit_file", "path", "pipe.go", "old_text", "package net", "new_text", "package net // edited")
			}
			if r.Results[0].IsError || r.Results[1].IsError {
				b.Error(r.Results)
			}
			atWork.Done()
			return modeltest.Turn{Hold: make(chan struct{})}
		})
		goRepository(b, h, "net")
		h.OK("daemon", "token")
		defer h.Kill()
		idle := residentMiB(b, h.PID())
		for range sessions {
			h.OK("agent", "run", "--worktree", "--detach", "work")
		}
		atWork.Wait()
		return residentMiB(b, h.PID()) - idle
	}
	two, twenty := added(2), added(20)
	b.ReportMetric(two, "2-add-MiB")
	b.ReportMetric(twenty, "20-add-MiB")
	b.ReportMetric(twenty/two, "times-two")
	b.ReportMetric(0, "ns/op")
}

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/disk"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
)

func TestOutputLeavesRoomAndAFullDiskStopsNoAbortOrDelete(t *testing.T) {
	if !mayMount(t) {
		return
	}
	h, _ := pt.WithModel(t, doing)
	must(0, os.MkdirAll(h.Dir, 0o700))
	mount(t, "tmpfs", h.Dir, "tmpfs", 0, "size=60m,mode=700")
	t.Cleanup(func() { h.Kill(); _ = syscall.Unmount(h.Dir, syscall.MNT_DETACH) })
	h.Configure("[run]\napproval_mode = 'allow'\n[checkpoints]\nmin_free_space = '1KiB'\n")
	for i := range 3 {
		contains(t, "the result", h.OK(in(fmt.Sprint("loud", i), "$ yes | head -c 30000000; echo the end")...), "the end")
	}
	if free, _, _ := disk.Space(h.Dir); free < 2<<20 {
		t.Errorf("output left %d bytes free (artifact.MinFreeBytes)", free)
	}
	h.OK(in("quiet", "hello")...)
	h.OK("memory", "add", "--key", "note", "a note")
	h.OK(in("stuck", "--detach", "$ echo > began; sleep 600")...)
	pt.Eventually(t, "the command", func() bool { return h.Read("began") != "" })
	filler := must(os.CreateTemp(h.Dir, ""))
	defer filler.Close()
	for _, command := range [][]string{
		{"sessions", "abort", "stuck"}, {"sessions", "delete", "quiet", "--yes"}, {"memory", "delete", "note", "--yes"}, {"sessions", "delete", "loud0", "--yes"},
	} {
		_, _ = filler.Write(make([]byte, 60<<20))
		h.OK(command...)
	}
	h.OK(in("after", "hello")...)
}

func TestLargeDeletionsLeaveNoWordBehind(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, doing)
	h.Configure("[memory]\nrecall = false")
	h.OK("memory", "add", "the stayingword stays")
	items := make([]*v1.MemoryItem, 600)
	for i := range items {
		items[i] = &v1.MemoryItem{Text: fmt.Sprintf("note %d has qzpurgedword", i), Tags: []string{"bulk"}}
	}
	must(h.Client().Memory().IngestMemory(t.Context(), &v1.IngestMemoryRequest{Items: items}))
	for key, size := range map[string]int{"small": 10, "large": 30_000, "other": 1} {
		if r := h.Pipe(strings.Repeat("qz"+key+"word ", size), in(key)...); r.Code != 0 {
			t.Fatal(r)
		}
	}
	for _, key := range []string{"small", "large"} {
		contains(t, "a search", h.OK("sessions", "search", "qz"+key), key)
		h.OK("sessions", "delete", key, "--yes")
	}
	contains(t, "the purge", h.OK("memory", "purge", "--tag", "bulk", "--yes"), "600")
	for _, word := range []string{"zpurgedword", "qzsmallword", "qzlargeword"} {
		if files := h.Holding(word); len(files) > 0 {
			t.Errorf("%s is still in %v", word, files)
		}
	}
	contains(t, "what was not deleted", h.OK("memory", "search", "stayingword")+h.OK("sessions", "search", "qzother"), "stays", "qzotherword")

	// A daemon that dies in the middle of a delete leaves a journal with no session.
	h.OK("daemon", "stop")
	db := openSQLite(filepath.Join(h.Dir, "palyra.db"))
	must(db.Exec("DELETE FROM runs; DELETE FROM sessions"))
	must(0, db.Close())
	h.OK("daemon", "token")
	pt.Eventually(t, "the next daemon to finish it", func() bool { return strings.Contains(h.OK("journal", "verify"), "Sessions: 0") })
}

func TestWhatAnAgentSavesStaysInItsRepository(t *testing.T) {
	t.Parallel()
	pt.Program(t, "git")
	h, server := pt.WithModel(t, doing)
	other := t.TempDir()
	h.OK(in("setup", "--approval-mode", "allow",
		"$ git init -q . && git -c user.name=a -c user.email=a@b commit -q --allow-empty -m a && git worktree add -q tree && mkdir sub")...)
	h.OK("agent", "run", `call_tool {"name":"memory_save","input":{"text":"The deploy target is orion-7"}}`)
	h.OK("agent", "run", "--workspace", other, `call_tool {"name":"memory_save","input":{"text":"Ann likes the deploy target named in full","scope":"user"}}`)
	for folder, inRepository := range map[string]bool{".": true, "sub": true, "tree": true, other: false} {
		h.OK("agent", "run", "--workspace", folder, "deploy target")
		sent := string(lastRequest(server).Body)
		if strings.Contains(sent, "orion-7") != inRepository || !strings.Contains(sent, "Ann likes") {
			t.Errorf("in %s the model was told %q", folder, lastRequest(server).LastUserText)
		}
	}
	contains(t, "the user's own search", h.OK("memory", "search", "deploy target"), "orion-7")
}

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

// mayMount reports whether the test has mounts of its own. If not, it has run
// the test again in a process that does.
func mayMount(t *testing.T) bool {
	const inside = "PALYRA_TEST_MOUNTS"
	if os.Getenv(inside) != "" {
		return true
	}
	t.Parallel()
	pt.Need(t, os.Geteuid() == 0, "root, to mount")
	cmd := exec.CommandContext(t.Context(), must(os.Executable()), "-test.v", "-test.run", "^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), inside+"=1", "PALYRA_TEST_BINARY="+pt.Binary(t))
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS} // Go also makes the mounts private
	out, err := cmd.CombinedOutput()
	pt.Need(t, cmd.Process != nil, "a mount namespace")
	if t.Logf("%s", out); err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Errorf("in its own namespace: %v", err)
	}
	return false
}

func mount(t *testing.T, source, dir, kind string, flags uintptr, options string) {
	t.Helper()
	if err := syscall.Mount(source, dir, kind, flags, options); err != nil {
		t.Fatal(err)
	}
}

// readOnlyView stops even root from opening a path for writing.
func readOnlyView(t *testing.T, path string) (undo func()) {
	mount(t, path, path, "", syscall.MS_BIND, "")
	mount(t, "", path, "", syscall.MS_REMOUNT|syscall.MS_BIND|syscall.MS_RDONLY, "")
	return func() { _ = syscall.Unmount(path, syscall.MNT_DETACH) }
}

// smallMount mounts 16 MiB of memory at dir.
func smallMount(t *testing.T, h *pt.Home, dir string) {
	_ = os.MkdirAll(dir, 0o700)
	mount(t, "tmpfs", dir, "tmpfs", 0, "size=16m,mode=700")
	t.Cleanup(func() { h.Kill(); _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
}

// smallDisk is smallMount, and returns how to fill and free it.
func smallDisk(t *testing.T, h *pt.Home, dir string) (fill, free func()) {
	smallMount(t, h, dir)
	filler := must(os.CreateTemp(dir, "")) // without a name, so that nothing takes it for a user's file
	_ = os.Remove(filler.Name())
	t.Cleanup(func() { _ = filler.Close() })
	return func() { _, _ = filler.WriteAt(make([]byte, 16<<20), 0) }, func() { _ = filler.Truncate(0) }
}

func TestAFullHomeDiskHoldsRunsUntilThereIsRoom(t *testing.T) {
	if !mayMount(t) {
		return
	}
	h, _ := pt.WithModel(t, twoSteps)
	fill, free := smallDisk(t, h, h.Dir)
	const settings = "[checkpoints]\nmin_free_space = '1KiB'\n"
	h.Configure(settings)
	fill()
	refused(t, h, in("first", "hello"), "could not start", "free some space")
	free()

	m, pid := startMidRun(t, h), h.PID()
	fill()
	m.meetsFault("is full", "free some space")
	refused(t, h, in("refused", "hello"), "is full", "free some space")
	refused(t, h, []string{"memory", "add", "a note"}, "is full")
	refused(t, h, []string{"config", "set", "run.max_turns", "9"}, "no space left", "free some space")
	contains(t, "doctor", h.Fails(1, "mending", "doctor").Stdout, "error    disk", "Free some space")
	lacks(t, "the sessions, which can still be read", h.OK("sessions", "list"), "refused")
	h.OK("backup", "create", t.TempDir())
	if failures := webOf(t, h).metric("palyra_database_commit_failures_total"); failures < 2 || h.Read(filepath.Join(h.Dir, "config.toml")) != settings {
		t.Errorf("%v commits are counted as failed, and config.toml has %q", failures, h.Read(filepath.Join(h.Dir, "config.toml")))
	}
	free()
	m.recovers(pid)

	// What was acknowledged before the disk filled outlives a crash on it.
	fill()
	refused(t, h, in("refused", "hello"), "is full")
	h.Kill()
	free()
	contains(t, "the transcript", h.OK("sessions", "export", "mid"), "both done")
	h.OK("daemon", "stop")
	fill()
	refused(t, h, in("last", "hello"), "could not start", "free some space")
	free()
	h.OK(in("last", "hello")...)
}

func TestAFullWorkspaceDiskSpoilsNoFileAndNoBackup(t *testing.T) {
	if !mayMount(t) {
		return
	}
	h, server := pt.WithModel(t, modeltest.ByStep(pt.Call("read_file", "path", "a.txt"), pt.Call("edit_file", "path", "a.txt", "old_text", "old", "new_text", "new"), pt.Say("tried")))
	fill, free := smallDisk(t, h, h.Workspace)
	h.Write("a.txt", "the old text\n")
	edit := in("k", "--approval-mode", "allow", "edit")
	intact := func(want string) {
		t.Helper()
		if left := must(os.ReadDir(h.Workspace)); h.Read("a.txt") != want || len(left) != 1 {
			t.Errorf("the file has %q, want %q; the folder has %v", h.Read("a.txt"), want, left)
		}
	}
	fill()
	h.OK(edit...)
	t.Log(lastResult(server))
	contains(t, "what the model was told", lastResult(server), "no space left")
	refused(t, h, []string{"backup", "create", "."}, "palyra: no backup was made", "with room for it")
	intact("the old text\n")
	free()
	h.OK(edit...)
	fill()
	saved := pt.Get[v1.RollbackResponse](h, "sessions", "rollback", "k", "--yes").Undo
	intact("the old text\n")
	h.OK("sessions", "rollback", "k", "--to", saved.Id.Ulid, "--yes")
	intact("the new text\n")
}

func TestAReadOnlyHomeIsNamedBeforeTheStartAndAfter(t *testing.T) {
	if !mayMount(t) {
		return
	}
	h, _ := pt.WithModel(t, twoSteps)
	smallMount(t, h, h.Dir)
	h.Configure("[checkpoints]\nmin_free_space = '1KiB'\n")
	h.OK(in("before", "hello")...)
	h.OK("daemon", "stop")
	pt.Eventually(t, "the daemon's files to close", func() bool { return syscall.Mount("", h.Dir, "", syscall.MS_REMOUNT|syscall.MS_RDONLY, "") == nil })
	refused(t, h, in("k", "hello"), "read-only file system", "PALYRA_HOME")
	refused(t, h, []string{"daemon"}, "read-only file system", "PALYRA_HOME")
	contains(t, "doctor", h.Fails(1, "mending", "doctor").Stdout, "error    home", "Make it writable")
	mount(t, "", h.Dir, "", syscall.MS_REMOUNT, "")

	db := filepath.Join(h.Dir, "palyra.db")
	writable := readOnlyView(t, db)
	refused(t, h, in("k", "hello"), "could not start", "cannot be opened for writing", "permissions")
	contains(t, "doctor", h.Fails(1, "mending", "doctor").Stdout, "error    database", "permissions")
	writable()

	// Linux remounts nothing that has files open for writing, except after a disk
	// error. So a read-only view refuses new files, and a size limit the open ones.
	m, pid := startMidRun(t, h), h.PID()
	writable = readOnlyView(t, h.Dir)
	refused(t, h, in("attached", "--attach", h.Write("a.txt", "words"), "look"), "read-only file system", "writable")
	limit := func(bytes uint64) {
		if err := unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil); err != nil {
			t.Fatal(err)
		}
	}
	limit(0)
	m.meetsFault("cannot be written", "read-only")
	refused(t, h, in("refused", "hello"), "cannot be written")
	writable()
	limit(unix.RLIM_INFINITY)
	m.recovers(pid)
}

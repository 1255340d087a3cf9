package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/server/backup"
	"github.com/palyra/palyra/pkg/store"
)

// keepBusy has sessions write files, and be deleted, until stop is called.
func keepBusy(t *testing.T, h *pt.Home) (stop func()) {
	c := h.Client()
	var workers sync.WaitGroup
	var stopped atomic.Bool
	var runs atomic.Int64
	for range 3 {
		dir := t.TempDir()
		workers.Go(func() {
			for !stopped.Load() {
				n := runs.Add(1)
				r, err := c.Gateway().Run(t.Context(), &v1.RunRequest{Workspace: dir, Prompt: fmt.Sprintf("$ echo %d > file", n), ApprovalMode: v1.ApprovalMode_APPROVAL_MODE_ALLOW})
				if err == nil && n%2 == 0 { // which collects its blobs
					_, err = c.Sessions().DeleteSession(t.Context(), &v1.DeleteSessionRequest{Session: r.SessionId.Ulid})
				}
				if err != nil || r.State != v1.RunState_RUN_STATE_DONE {
					t.Errorf("a run beside the backup: %v, %v", r, err)
					stopped.Store(true)
				}
			}
		})
	}
	pt.Eventually(t, "some runs", func() bool { return runs.Load() > 6 || stopped.Load() })
	return func() { stopped.Store(true); workers.Wait() }
}

func TestABackupUnderLoadRestoresInANewHomeAndRunsNothingTwice(t *testing.T) {
	t.Parallel()
	old, server := pt.WithModel(t, obedient)
	old.Configure("[run]\napproval_mode = 'allow'")
	old.Write("notes.txt", "the original\n")
	if err := os.Symlink(filepath.Dir(filepath.Dir(old.Write(filepath.Join(t.TempDir(), "ship", "SKILL.md"), "how to ship"))), filepath.Join(old.Dir, "skills")); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(old.Dir, filepath.Join(old.Dir, "skills", "loop")); err != nil {
		t.Fatal(err)
	}
	old.Write(filepath.Join(old.Dir, "models", "big.gguf"), "a download")
	old.Pipe("a-secret-of-some-length", "vault", "put", "DEPLOY")
	old.OK("memory", "add", "the cat is called Mog")
	old.OK("cron", "add", "--name", "nightly", "--every", "1d", "tidy up")
	old.OK(in("edit", "--attach", old.Write("a.txt", "attached words"), "look")...)
	old.OK(in("edit", "$ echo changed > notes.txt")...)
	elsewhere := t.TempDir()
	old.OK(in("working", "--workspace", elsewhere, "--detach", "$ echo working >> log; until [ -e go ]; do sleep 0.02; done")...)
	old.OK(in("working", "--workspace", elsewhere, "--detach", "$ echo queued >> log")...)
	pt.Eventually(t, "the command to start", func() bool { return old.Read(filepath.Join(elsewhere, "log")) != "" })
	approval := asks(t, old, "asking", "--workspace", elsewhere, "--approval-mode", "ask", "$ echo approved >> log").ApprovalId.Ulid

	archive := filepath.Join(t.TempDir(), "home.tar.gz")
	stop := keepBusy(t, old)
	said := old.OK("backup", "create", archive)
	stop()
	contains(t, "create", said, archive, "Recovery key: ")
	if left := must(os.ReadDir(filepath.Dir(archive))); len(left) != 1 || must(left[0].Info()).Mode() != 0o600 {
		t.Errorf("the folder holds %v; want one file of mode 0600", left)
	}
	old.Write(filepath.Join(elsewhere, "go"), "")
	old.OK(in("working", "--workspace", elsewhere, "wait")...)
	old.OK("approvals", "allow", approval)
	old.OK(in("asking", "--workspace", elsewhere, "wait")...)
	old.OK("daemon", "stop")

	// The new home is of two folders, as without PALYRA_HOME.
	h := pt.New(t)
	config := t.TempDir()
	h.Env = slices.Concat(old.Env, h.Env, []string{"PALYRA_HOME=", "XDG_CONFIG_HOME=" + config, "XDG_STATE_HOME=" + filepath.Dir(h.Dir)})
	h.Workspace = old.Workspace
	if onMac := strings.Contains(h.OK("config", "path"), "Library"); onMac {
		h.Env, config = append(h.Env, "PALYRA_HOME="+h.Dir), filepath.Dir(h.Dir)
	}
	restored := h.Pipe(recoveryKey(said), "backup", "restore", "--key", archive)
	contains(t, "restore", restored.Stdout+restored.Stderr, "Runs aborted", "Routines paused, so that nothing runs twice: 1")
	contains(t, "verify", h.OK("journal", "verify"), "whole")
	contains(t, "the secret", h.OK("vault", "get", "DEPLOY"), "a-secret-of-some-length")
	contains(t, "memory", h.OK("memory", "search", "cat"), "Mog")
	contains(t, "the routine", h.OK("cron", "show", "nightly"), "paused", "restored from a backup")
	contains(t, "config", h.Read(filepath.Join(config, "palyra", "config.toml"))+h.Read(filepath.Join(config, "palyra", "skills", "ship", "SKILL.md")), "allow", "how to ship")
	if h.Read(filepath.Join(h.Dir, "models", "big.gguf"))+h.Read(filepath.Join(config, "palyra", "skills", "loop", "token")) != "" || h.OK("daemon", "token") == strings.TrimSpace(old.Read(filepath.Join(old.Dir, "token"))) {
		t.Error("the backup holds a model, or the owner's token")
	}
	if h.OK("sessions", "rollback", "edit", "--yes"); h.Read("notes.txt") != "the original\n" {
		t.Errorf("after a rollback the file has %q", h.Read("notes.txt"))
	}
	lastRequest := func() string { all := server.Requests(); return string(all[len(all)-1].Body) }
	h.OK(in("edit", "again")...)
	contains(t, "the attachment", lastRequest(), "attached words")

	h.Fails(1, "its run has ended", "approvals", "allow", approval)
	for _, key := range []string{"working", "asking"} {
		h.OK(in(key, "--workspace", elsewhere, "go on")...)
		contains(t, "what the model was told", lastRequest(), "restored from a backup, so this call's outcome is unknown")
	}
	if log := h.Read(filepath.Join(elsewhere, "log")); log != "working\nqueued\napproved\n" {
		t.Errorf("the commands wrote %q; want each once", log)
	}
	db := must(store.OpenReadOnly(t.Context(), filepath.Join(h.Dir, "palyra.db")))
	defer db.Close()
	for _, name := range must(store.All(t.Context(), db, store.Column[string], "SELECT lower(hex(digest)) FROM workspace_blobs")) {
		if h.Read(filepath.Join(h.Dir, "checkpoints", name[:2], name[2:])) == "" {
			t.Errorf("the backup lacks blob %s", name)
		}
	}
	contains(t, "verify", h.OK("journal", "verify"), "whole")
}

// repack returns an archive with each entry as edit leaves it, and those that edit writes itself.
func repack(archive []byte, edit func(to *tar.Writer, header *tar.Header, content []byte) []byte) []byte {
	var out bytes.Buffer
	zip := gzip.NewWriter(&out)
	from, to := tar.NewReader(must(gzip.NewReader(bytes.NewReader(archive)))), tar.NewWriter(zip)
	for header, err := from.Next(); err == nil; header, err = from.Next() {
		if content := edit(to, header, must(io.ReadAll(from))); content != nil {
			header.Size = int64(len(content))
			_ = to.WriteHeader(header)
			must(to.Write(content))
		}
	}
	_, _ = to.Close(), zip.Close()
	return out.Bytes()
}

func TestABadBackupTouchesNothingAndAGoodOneDestroysNothing(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, obedient)
	h.Configure("# the first")
	h.OK(in("before", "hello")...)
	dir := t.TempDir()
	reply := webOf(t, h).expect(http.StatusOK, "palyra-backup-", "BackupService/CreateBackup", fmt.Sprintf(`{"path":%q}`, dir))
	path := pt.Decode[v1.CreateBackupResponse](t, reply).Backup.Path
	h.Fails(1, "replaces nothing", "backup", "create", path)
	h.Fails(2, "in Palyra's home", "backup", "create", h.Dir)
	h.Fails(2, "there is no folder", "backup", "create", "missing/")
	h.Configure("# the second")
	h.OK(in("after", "hello")...)
	h.Fails(1, "`palyra daemon stop`", "backup", "restore", path)
	h.Kill() // which leaves a write-ahead log, that the restored database must not meet

	good := must(os.ReadFile(path))
	change := func(name, old, updated string) []byte {
		return repack(good, func(_ *tar.Writer, header *tar.Header, content []byte) []byte {
			if header.Name != name {
				return content
			} else if old == "" {
				return nil
			}
			return bytes.Replace(content, []byte(old), []byte(updated), 1)
		})
	}
	with := func(extra tar.Header) []byte {
		return repack(good, func(to *tar.Writer, header *tar.Header, content []byte) []byte {
			if header.Name == "SHA256SUMS" {
				_ = to.WriteHeader(&extra)
			}
			return content
		})
	}
	flipped := bytes.Clone(good)
	flipped[len(flipped)-6] ^= 1
	escape := filepath.Join(filepath.Dir(h.Dir), "escaped")
	before := fmt.Sprint(must(os.ReadDir(h.Dir)))
	for _, bad := range []struct {
		archive []byte
		code    int
		says    string
	}{
		{[]byte("some notes"), 2, "not a backup"},
		{good[:len(good)/2], 1, "cut short"},
		{good[:len(good)-1], 1, "cut short"},
		{flipped, 1, "damaged"},
		{change("SHA256SUMS", "", ""), 1, "cut short"},
		{change("config/config.toml", "", ""), 1, "is missing"},
		{change("config/config.toml", "first", "worst"), 1, `"config/config.toml" does not match its checksum`},
		{change("manifest.json", `"format":2`, `"format":3`), 1, "upgrade Palyra"},
		{with(tar.Header{Name: "state/../../../escaped"}), 1, "no path that a backup holds"},
		{with(tar.Header{Name: "state/" + escape}), 1, "no path that a backup holds"},
		{with(tar.Header{Name: "state/daemon.lock"}), 1, "no path that a backup holds"},
		{with(tar.Header{Name: "config/link", Typeflag: tar.TypeSymlink, Linkname: dir}), 1, "not a plain file"},
	} {
		h.Fails(bad.code, bad.says, "backup", "restore", h.Write("bad.tar.gz", string(bad.archive)))
	}
	if _, err := os.Stat(escape); err == nil || fmt.Sprint(must(os.ReadDir(h.Dir))) != before || h.Read(filepath.Join(h.Dir, "config.toml")) != "# the second" {
		t.Errorf("a refused restore left %v; want %v", must(os.ReadDir(h.Dir)), before)
	}

	h.Configure("not toml, so no daemon starts")
	var r backup.Restored
	if err := json.Unmarshal([]byte(h.OK("backup", "restore", path, "--output", "json")), &r); err != nil || len(r.MovedAside) != 1 {
		t.Fatalf("%+v, %v", r, err)
	}
	list := h.OK("sessions", "list")
	contains(t, "the sessions", list, "before")
	lacks(t, "the sessions", list, "after")
	aside := pt.New(t)
	aside.Dir, aside.Env = r.MovedAside[0], append(aside.Env, "PALYRA_HOME="+r.MovedAside[0])
	contains(t, "the old config", h.Read(filepath.Join(aside.Dir, "config.toml")), "not toml")
	contains(t, "the old journal", aside.OK("journal", "verify"), "Sessions: 2,")

	t.Run("tar and sha256sum read it", func(t *testing.T) {
		check := exec.CommandContext(t.Context(), "sh", "-c", `"$0" -xzf "$1" && "$2" -c SHA256SUMS`, pt.Program(t, "tar"), path, pt.Program(t, "sha256sum"))
		check.Dir = t.TempDir()
		if out, err := check.CombinedOutput(); err != nil || !strings.Contains(string(out), "state/palyra.db: OK") {
			t.Errorf("%v: %s", err, out)
		}
	})
}

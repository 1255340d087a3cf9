package e2e

import (
	"archive/tar"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
)

func recoveryKey(said string) string {
	_, rest, _ := strings.Cut(said, "Recovery key: ")
	key, _, _ := strings.Cut(rest, "\n")
	return key
}

// Pitfall 16.
func TestABackupAloneOpensNoSecret(t *testing.T) {
	t.Parallel()
	const secret, cookie, kept, passphrase = "deploy-secret-31", "cookie-value-42", "kept-content-53", "a long passphrase"
	const cookies = "browser/principals/a/profiles/shop/cookies.json"
	old, _ := pt.WithModel(t, doing)
	old.Configure("# a key in the clear: " + secret)
	old.Pipe(secret, "vault", "put", "DEPLOY")
	old.Write(filepath.Join(old.Dir, cookies), cookie)
	old.Write("notes.txt", kept)
	old.OK(in("k", "--approval-mode", "allow", "$ echo changed > notes.txt")...)
	byKey, byPhrase := filepath.Join(t.TempDir(), "a.tar.gz"), filepath.Join(t.TempDir(), "b.tar.gz")
	key := recoveryKey(old.OK("backup", "create", byKey))
	lacks(t, "create", old.Pipe(passphrase, "backup", "create", "--passphrase", byPhrase).Stdout, "Recovery key")
	vaultKey := strings.TrimSpace(old.Read(filepath.Join(old.Dir, "vault.key")))
	repack(must(os.ReadFile(byKey)), func(_ *tar.Writer, header *tar.Header, content []byte) []byte {
		lacks(t, header.Name, string(content), secret, cookie, kept, vaultKey, key)
		return nil
	})
	fresh := func() *pt.Home {
		h, _ := pt.WithModel(t, doing)
		h.Workspace = old.Workspace
		return h
	}
	isWhole := func(h *pt.Home) {
		t.Helper()
		contains(t, "the secret", h.OK("vault", "get", "DEPLOY"), secret)
		contains(t, "the files", h.Read(filepath.Join(h.Dir, cookies))+h.Read(filepath.Join(h.Dir, "config.toml")), cookie, secret)
	}

	h := fresh()
	contains(t, "a wrong key", h.Pipe("AAAA", "backup", "restore", "--key", byKey).Stderr, "not its recovery key", "nothing was restored")
	contains(t, "with no key", h.OK("backup", "restore", byKey), "Missing", "vault's secrets", "browser profiles", "config.toml", "--key")
	contains(t, "the sessions", h.OK("sessions", "export", "k"), "echo changed")
	h.Fails(1, "no secret", "vault", "get", "DEPLOY")
	h.OK(in("k", "--approval-mode", "allow", "$ echo again > notes.txt")...)
	if h.OK("sessions", "rollback", "k", "--yes"); h.Read("notes.txt") != "changed\n" {
		t.Errorf("undo in the restored home gave %q", h.Read("notes.txt"))
	}
	for archive, typed := range map[string]string{byKey: strings.ToLower(strings.ReplaceAll(key, "-", " ")) + "\r\n", byPhrase: passphrase} {
		h := fresh()
		lacks(t, "with the key", h.Pipe(typed, "backup", "restore", "--key", archive).Stdout, "Missing")
		isWhole(h)
	}

	// Its own home needs no key: after a rotation, and with no database left.
	old.OK("vault", "rotate-key")
	for _, lose := range []string{"logs", "palyra.db"} {
		old.OK("daemon", "stop")
		must(0, os.RemoveAll(filepath.Join(old.Dir, lose)))
		lacks(t, "at home", old.OK("backup", "restore", byKey), "Missing")
		isWhole(old)
	}
}

func TestARestoreRevivesNoToken(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, doing)
	revoked, good := pt.Get[v1.CreateTokenResponse](h, "tokens", "create", "a"), pt.Get[v1.CreateTokenResponse](h, "tokens", "create", "b")
	h.OK("approvals", "allow", asks(t, h, "k", "--approval-mode", "ask", "$ touch a").ApprovalId.Ulid, "--scope", "always")
	h.OK(in("k", "wait")...)
	archive := pt.Get[v1.Backup](h, "backup", "create", t.TempDir()).Path
	h.OK("tokens", "revoke", revoked.Token.Id.Ulid)
	h.OK("approvals", "rules", "revoke", pt.List[v1.Grant](h, "approvals", "rules")[0].Id.Ulid)
	h.OK("daemon", "stop")
	contains(t, "the restore", h.OK("backup", "restore", archive), "in case they were revoked: 1")
	lacks(t, "the grants", h.OK("approvals", "rules"), "touch")
	holding(h, good.Secret).OK("sessions", "list")
	holding(h, revoked.Secret).Fails(1, "tokens confirm", "sessions", "list")

	elsewhere := pt.New(t)
	contains(t, "the restore", elsewhere.OK("backup", "restore", archive), "in case they were revoked: 2")
	holding(elsewhere, good.Secret).Fails(1, "tokens confirm", "sessions", "list")
	elsewhere.OK("tokens", "confirm", good.Token.Id.Ulid)
	holding(elsewhere, good.Secret).OK("sessions", "list")
}

func TestABackupThatIsKilledLeavesNoCopyBehind(t *testing.T) {
	t.Parallel()
	h, dir := pt.New(t), t.TempDir()
	// A file of nothing but a hole takes no room, and long enough to pack.
	must(0, os.Truncate(h.Write(filepath.Join(h.Dir, "artifacts", "hole"), ""), 64<<30))
	making := h.Start("backup", "create", dir)
	pt.Eventually(t, "the copy of the database", func() bool { return len(must(filepath.Glob(dir+"/.*/palyra.db"))) > 0 })
	h.Kill()
	making.Finish()
	h.OK("daemon", "token")
	if left := must(os.ReadDir(dir)); len(left) > 0 {
		t.Errorf("the folder holds %v", left)
	}
}

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	pt "github.com/palyra/palyra/pkg/dev/palyratest"
)

// The checks of the sandbox, the browser, a full disk, a read-only home and a
// locked or damaged database are tested beside those faults.
func TestDoctorNamesEachProblemWithItsFix(t *testing.T) {
	t.Parallel()
	h := pt.New(t)
	finds := func(check, status string, says ...string) {
		t.Helper()
		r := h.Run("doctor", "--output", "json")
		var all []struct{ Check, Status, Detail, Fix string }
		_ = json.Unmarshal([]byte(r.Stdout), &all)
		for _, f := range all {
			if f.Check == check && f.Status == status && (r.Code == 1) == (status == "error") && (f.Fix == "") == (status == "ok") {
				contains(t, check, f.Detail+"\n"+f.Fix, says...)
				return
			}
		}
		t.Errorf("want the status %s for %s; got %v", status, check, r)
	}
	finds("model", "warning", "no model is set up", "palyra setup")
	h.Configure("[run]\nmax_turnz = 1")
	finds("config", "error", "max_turnz", "palyra config validate")
	h.Configure("[checkpoints]\nmin_free_space = '1000000GiB'")
	finds("disk", "warning", "checkpoints.min_free_space", "Free some space")
	h.Configure("")

	h.Pipe("a-secret-of-some-length", "vault", "put", "DEPLOY")
	key, log := filepath.Join(h.Dir, "vault.key"), filepath.Join(h.Dir, "palyra.db-wal")
	_ = os.Chmod(key, 0o644)
	finds("vault", "warning", "chmod 600")
	_ = os.Truncate(log, 65<<20) // as a reader that never ends would leave it
	finds("database", "warning", "log has grown to", "palyra daemon restart")
	h.OK("daemon", "stop")
	saved := h.Read(key)
	_ = os.Remove(key)
	finds("vault", "error", "locked", "Put that file back")
	h.OK("daemon", "restart")
	finds("vault", "error", "locked", "Put that file back")
	_ = os.WriteFile(key, []byte(saved), 0o600)
	finds("vault", "ok", key)
	h.Pipe("a long passphrase", "vault", "rotate-key", "--to", "passphrase")
	h.OK("daemon", "stop")
	finds("vault", "warning", "palyra vault unlock")
}

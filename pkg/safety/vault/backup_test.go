package vault

import (
	"os"
	"strings"
	"testing"

	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/store"
)

func TestABackupOpensWhereTheKeyringIsNotAndNeverHoldsAPassphrase(t *testing.T) {
	f, ctx := setUp(t), t.Context()
	sealed := must(f.Seal(nil, []byte(value)))
	copyOf := func() (home.Home, *store.DB) {
		h := home.At(t.TempDir())
		if err := f.c.DB.Backup(ctx, h.Database()); err != nil {
			t.Fatal(err)
		}
		db := must(store.Open(ctx, h.Database()))
		t.Cleanup(func() { _ = db.Close() })
		return h, db
	}
	h, copied := copyOf()
	source, key, err := f.KeyFor(ctx, copied)
	if err != nil || source != inKeyring {
		t.Fatalf("the key is in %v: %v", source, err)
	}
	if err := f.Rotate(ctx, inPassphrase, passphrase); err != nil {
		t.Fatal(err)
	}
	if _, _, err := f.KeyFor(ctx, copied); err == nil || !strings.Contains(err.Error(), "rotated") {
		t.Errorf("a copy from before a rotation got %v; want a refusal", err)
	}
	_, locked := copyOf()
	if source, key, err := f.KeyFor(ctx, locked); source != inPassphrase || key != nil || err != nil {
		t.Errorf("with a passphrase: %v, key %q, %v", source, key, err)
	}

	if err := os.WriteFile(h.Path(KeyFile), key, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := AfterRestore(ctx, copied); err != nil {
		t.Fatal(err)
	}
	f.c.DB, f.c.Home = copied, h
	f.entries.Clear()
	f.restart()
	if plain, err := f.Open(nil, sealed); string(plain) != value {
		t.Errorf("restored, it opens as %q: %v", plain, err)
	}
}

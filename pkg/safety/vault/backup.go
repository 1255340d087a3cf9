package vault

import (
	"context"
	"database/sql"
	"encoding/hex"
	"errors"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/store"
)

// KeyFor returns where the key of a copy of the database is kept, and that key
// as KeyFile would hold it. It returns no key that comes from a passphrase.
func (v *Vault) KeyFor(ctx context.Context, copied *store.DB) (v1.KeySource, []byte, error) {
	r, err := New(Config{DB: copied}).record(ctx)
	if errors.Is(err, sql.ErrNoRows) {
		return v1.KeySource_KEY_SOURCE_UNSPECIFIED, nil, nil
	} else if err != nil || r.source == v1.KeySource_KEY_SOURCE_PASSPHRASE {
		return r.source, nil, err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if _, err := v.load(ctx); err != nil {
		return r.source, nil, err
	}
	if _, err := open(newCipher(v.master), []byte(wrapLabel), r.wrapped); err != nil {
		return r.source, nil, fault.State("the vault's key was rotated meanwhile; try again")
	}
	return r.source, []byte(hex.EncodeToString(v.master) + "\n"), nil
}

// AfterRestore points a restored database at the KeyFile that came with it,
// since this machine's keyring may not have its key.
func AfterRestore(ctx context.Context, db *store.DB) error {
	return db.Write(ctx, store.Synced, func(tx *store.Tx) error {
		_, err := tx.Exec(`UPDATE vault_key SET source = ?, entry = '', note = 'it was restored from a backup' WHERE source = ?`,
			int(v1.KeySource_KEY_SOURCE_FILE), int(v1.KeySource_KEY_SOURCE_KEYRING))
		return err
	})
}

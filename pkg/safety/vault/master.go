package vault

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/store"
)

// keyRecord is the row of vault_key.
type keyRecord struct {
	source        v1.KeySource
	entry, note   string
	salt, wrapped []byte
	created       int64
}

func (v *Vault) record(ctx context.Context) (r keyRecord, err error) {
	err = v.c.DB.QueryRow(ctx, `SELECT source, entry, note, salt, wrapped, created FROM vault_key`).
		Scan(&r.source, &r.entry, &r.note, &r.salt, &r.wrapped, &r.created)
	return r, err
}

// create makes the first master key. Only here does Palyra choose a place, and
// it records why.
func (v *Vault) create(ctx context.Context) error {
	choice, passphrase := v.c.Settings().KeySource, v.c.Getenv(PassphraseEnv)
	switch {
	case choice == "file":
		return v.replaceKey(ctx, v1.KeySource_KEY_SOURCE_FILE, "", "")
	case choice == "keyring":
		return v.replaceKey(ctx, v1.KeySource_KEY_SOURCE_KEYRING, "", "")
	case passphrase != "":
		return v.replaceKey(ctx, v1.KeySource_KEY_SOURCE_PASSPHRASE, passphrase, PassphraseEnv+" was set")
	case choice == "passphrase":
		return fault.State("the vault needs a passphrase; run `palyra vault unlock` to set one")
	case !hasKeyring(v.c.Getenv):
		return v.replaceKey(ctx, v1.KeySource_KEY_SOURCE_FILE, "", "there was no keyring")
	}
	err := v.replaceKey(ctx, v1.KeySource_KEY_SOURCE_KEYRING, "", "")
	if refused, ok := errors.AsType[placeError](err); ok {
		return v.replaceKey(ctx, v1.KeySource_KEY_SOURCE_FILE, "", "the keyring did not take it: "+refused.Error())
	}
	return err
}

// placeError is the failure of a keyring or file to take a key.
type placeError struct{ error }

// Rotate replaces the master key, and the key of the secrets with it. An
// unspecified source keeps the place. If it fails, the old key still works.
func (v *Vault) Rotate(ctx context.Context, to v1.KeySource, passphrase string) error {
	if _, known := v1.KeySource_name[int32(to)]; !known {
		return fault.Invalid("%d is not a key source: choose the keyring, a passphrase or a file", to)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	old, err := v.record(ctx)
	if errors.Is(err, sql.ErrNoRows) {
		if to == v1.KeySource_KEY_SOURCE_UNSPECIFIED {
			return v.create(ctx)
		}
		return v.replaceKey(ctx, to, passphrase, "")
	} else if err != nil {
		return err
	}
	if _, err := v.load(ctx); err != nil {
		return err
	}
	note, oldMaster := "", v.master
	if to == v1.KeySource_KEY_SOURCE_UNSPECIFIED {
		to, note = old.source, old.note
	}
	if err := v.replaceKey(ctx, to, passphrase, note); err != nil {
		return err
	}
	// Another home's entry is left alone: this home may be a copy of that one.
	if old.source == v1.KeySource_KEY_SOURCE_FILE || old.entry == v.c.Home.State {
		if err := v.keeper(old).drop(oldMaster); err != nil {
			return fault.State("the new key is in use, but the old one is still in %s: %w; remove it by hand", v.keeper(old).location, err)
		}
	}
	return v.c.DB.Scrub(ctx)
}

// replaceKey puts the vault, which is open or new, under a new master key.
func (v *Vault) replaceKey(ctx context.Context, to v1.KeySource, passphrase, note string) error {
	r := keyRecord{source: to, note: note, salt: random(16), created: time.Now().UnixNano()}
	master, err := v.newMaster(&r, passphrase)
	if err != nil {
		return err
	}
	old, raw := v.keys.Load(), random(lastingBytes+keyBytes)
	if old != nil {
		copy(raw, old.raw[:lastingBytes])
	}
	next := newKeys(raw)
	err = v.c.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		if old != nil {
			if err := reseal(ctx, tx, old, next); err != nil {
				return err
			}
		}
		_, err := tx.Exec(`INSERT OR REPLACE INTO vault_key (id, source, entry, salt, note, created, wrapped) VALUES (1, ?, ?, ?, ?, ?, ?)`,
			int(r.source), r.entry, r.salt, r.note, r.created, seal(newCipher(master), []byte(wrapLabel), raw))
		return err
	})
	if err != nil {
		return fmt.Errorf("record the vault's key: %w", err)
	}
	v.master = master
	v.keys.Store(next)
	return nil
}

// newMaster makes a master key and stores it in the place that r names.
func (v *Vault) newMaster(r *keyRecord, passphrase string) ([]byte, error) {
	switch {
	case r.source == v1.KeySource_KEY_SOURCE_PASSPHRASE:
		if utf8.RuneCountInString(passphrase) < MinPassphraseLength {
			return nil, fault.Invalid("give a passphrase of at least %d characters (MinPassphraseLength)", MinPassphraseLength)
		}
		return stretch(passphrase, r.salt), nil
	case passphrase != "":
		return nil, fault.Invalid("a passphrase goes only with the key source passphrase")
	case r.source == v1.KeySource_KEY_SOURCE_KEYRING:
		if !hasKeyring(v.c.Getenv) {
			return nil, fault.State("the daemon has no keyring; restart it from your desktop session, or keep the key behind a passphrase or in a file")
		}
		r.entry = v.c.Home.State
	}
	master, place := random(keyBytes), v.keeper(*r)
	if err := place.add(master); err != nil {
		return nil, fault.State("store the vault's key in %s: %w", place.location, placeError{err})
	}
	return master, nil
}

func reseal(ctx context.Context, tx *store.Tx, old, next *keys) error {
	all, err := readSecrets(ctx, tx, old)
	if err != nil {
		return err
	}
	for _, s := range all {
		sealed := seal(next.secrets, binding(s.scope, s.name), []byte(s.value))
		if _, err := tx.Exec(`UPDATE vault_secrets SET sealed = ? WHERE scope = ? AND name = ?`, sealed, s.scope, s.name); err != nil {
			return err
		}
	}
	return nil
}

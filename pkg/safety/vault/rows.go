package vault

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/store"
)

// binding ties a ciphertext to its row, so that it opens in no other.
func binding(scope, name string) []byte { return []byte("palyra secret\x00" + scope + "\x00" + name) }

type plainSecret struct{ scope, name, value string }

// readSecrets returns the secrets that decrypt. A damaged one fails when it is
// asked for, and does not lock the rest away.
func readSecrets(ctx context.Context, q store.Querier, k *keys) ([]plainSecret, error) {
	all, err := store.All(ctx, q, func(row store.Scanner) (s plainSecret, err error) {
		var sealed []byte
		err = row.Scan(&s.scope, &s.name, &sealed)
		value, _ := open(k.secrets, binding(s.scope, s.name), sealed)
		s.value = string(value)
		return s, err
	}, `SELECT scope, name, sealed FROM vault_secrets`)
	return slices.DeleteFunc(all, func(s plainSecret) bool { return s.value == "" }), err
}

// Read returns the value in any scope, those of other packages too, or "" if
// there is none.
func (v *Vault) Read(ctx context.Context, scope, name string) (string, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	var sealed []byte
	err := v.c.DB.QueryRow(ctx, `SELECT sealed FROM vault_secrets WHERE scope = ? AND name = ?`, scope, name).Scan(&sealed)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	k, err := v.load(ctx)
	if err != nil {
		return "", err
	}
	value, err := open(k.secrets, binding(scope, name), sealed)
	if err != nil {
		return "", fault.State("read the secret %s in %s: %w; store it again", name, scope, err)
	}
	return string(value), nil
}

// Write sets values, by name, in any scope, and runs also in the same synced
// transaction. An empty value removes its name.
func (v *Vault) Write(ctx context.Context, scope string, values map[string]string, also func(*store.Tx) error) error {
	for _, value := range values {
		if len(value) > MaxSecretBytes {
			return fault.Limit("the secret has more than %d bytes (MaxSecretBytes)", MaxSecretBytes)
		}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	k, err := v.load(ctx)
	if err != nil {
		return err
	}
	return v.c.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		for name, value := range values {
			if err := writeSecret(tx, k, plainSecret{scope, name, value}); err != nil {
				return err
			}
			tx.OnCommit(func() { v.c.Redactor.Add(name, value) })
		}
		return also(tx)
	})
}

func writeSecret(tx *store.Tx, k *keys, s plainSecret) (err error) {
	if s.value == "" {
		_, err = tx.Exec(`DELETE FROM vault_secrets WHERE scope = ? AND name = ?`, s.scope, s.name)
		return err
	}
	now := time.Now().UnixNano()
	_, err = tx.Exec(`INSERT INTO vault_secrets (scope, name, created, updated, sealed) VALUES (?, ?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET updated = excluded.updated, sealed = excluded.sealed`,
		s.scope, s.name, now, now, seal(k.secrets, binding(s.scope, s.name), []byte(s.value)))
	return err
}

// Clear removes a whole scope. It needs no key.
func Clear(tx *store.Tx, scope string) error {
	_, err := tx.Exec(`DELETE FROM vault_secrets WHERE scope = ?`, scope)
	return err
}

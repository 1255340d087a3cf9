package vault

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/store"
)

// Key encrypts as the vault does, for what is kept outside it, such as a backup.
type Key []byte

// NewKey returns a random key.
func NewKey() Key { return random(keyBytes) }

// Stretch returns the key of a passphrase.
func Stretch(passphrase string, salt []byte) Key { return stretch(passphrase, salt) }

// Derive returns a key from a secret that is random already. The key tells nothing of the secret.
func Derive(secret []byte) Key {
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte("palyra derived key"))
	return mac.Sum(nil)
}

// Seal encrypts plain, bound to a label.
func (k Key) Seal(label string, plain []byte) []byte { return seal(newCipher(k), []byte(label), plain) }

// Open decrypts what Seal returned for the same label.
func (k Key) Open(label string, sealed []byte) ([]byte, error) {
	if len(k) != keyBytes {
		return nil, errDamaged
	}
	return open(newCipher(k), []byte(label), sealed)
}

// HomeKeys returns keys that only this home can make again, if the vault is open: one from the master key,
// which outlives damage to the database, and one from the lasting key, which outlives a rotation.
func (v *Vault) HomeKeys() []Key {
	v.mu.Lock()
	defer v.mu.Unlock()
	k := v.keys.Load()
	if k == nil {
		return nil
	}
	return []Key{Derive(v.master), Derive(k.digest)}
}

// FindHomeKeys returns those of HomeKeys that a home without a daemon still has. db is its database, or nil.
// The keyring is asked only if the key is said to be there, since it may show a dialog.
func FindHomeKeys(ctx context.Context, h home.Home, db *store.DB, source string, getenv func(string) string) (all []Key) {
	v := New(Config{DB: db, Home: h, Redactor: redact.New(), Getenv: getenv})
	places := []keeper{fileKeeper(h.Path(KeyFile))}
	if source == v1.KeySource_KEY_SOURCE_KEYRING.String() && hasKeyring(getenv) {
		places = append(places, v.keyring.keeper(h.State))
	}
	for _, place := range places {
		masters, _ := place.load() // a place that cannot be read has none
		for _, master := range masters {
			all = append(all, Derive(master))
		}
	}
	if db != nil {
		if r, err := v.record(ctx); err == nil && v.fetch(ctx, r) == nil {
			all = append(all, v.HomeKeys()...)
		}
	}
	return all
}

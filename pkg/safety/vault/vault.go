// Package vault keeps secrets encrypted, and encrypts for other packages.
//
// A master key, which is never in the database, wraps two data keys. The
// lasting one seals checkpoints and journal messages, which cannot be
// rewritten, so it outlives every master key. The other seals secrets, and is
// replaced along with the master key.
package vault

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"database/sql"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/config"
)

// PassphraseEnv is the daemon's variable that unlocks a vault without a prompt.
const PassphraseEnv = "PALYRA_VAULT_PASSPHRASE"

// Config is what a Vault works with.
type Config struct {
	DB       *store.DB
	Home     home.Home
	Settings func() config.Vault
	// Redactor is told every value as the vault opens, and each new one.
	Redactor *redact.Redactor
	// Getenv reads the daemon's own environment.
	Getenv func(string) string
}

// Vault is safe for concurrent use. Its first use may write to the database,
// so no method may be called inside a write.
type Vault struct {
	c       Config
	keyring keyring
	// keys is nil until the vault is open. It is stored under mu.
	keys atomic.Pointer[keys]

	// mu orders opening, rotation and each use of the secrets' key.
	mu     sync.Mutex
	master []byte
}

// New returns a Vault. It reads and writes nothing until it is used.
func New(c Config) *Vault { return &Vault{c: c, keyring: systemKeyring()} }

// Seal encrypts plain, bound to aad. The result opens after any rotation.
func (v *Vault) Seal(aad, plain []byte) ([]byte, error) {
	k, err := v.lasting()
	if err != nil {
		return nil, err
	}
	return seal(k.data, aad, plain), nil
}

// Open decrypts what Seal returned for the same aad.
func (v *Vault) Open(aad, sealed []byte) ([]byte, error) {
	k, err := v.lasting()
	if err != nil {
		return nil, err
	}
	return open(k.data, aad, sealed)
}

// Digest is a keyed hash whose key never changes.
func (v *Vault) Digest(data []byte) (sum [32]byte, err error) {
	k, err := v.lasting()
	if err != nil {
		return sum, err
	}
	mac := hmac.New(sha256.New, k.digest)
	mac.Write(data)
	mac.Sum(sum[:0])
	return sum, nil
}

func (v *Vault) lasting() (*keys, error) {
	if k := v.keys.Load(); k != nil {
		return k, nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.load(context.Background())
}

// Ready returns nil once the Redactor knows every stored value, and otherwise
// says why no run may start. It leaves the key of an empty vault alone, unless
// that is behind a passphrase, without which a run could not be undone.
func (v *Vault) Ready(ctx context.Context) error {
	if v.keys.Load() != nil {
		return nil
	}
	var needed bool
	err := v.c.DB.QueryRow(ctx, `SELECT EXISTS (SELECT 1 FROM vault_secrets) OR EXISTS (SELECT 1 FROM vault_key WHERE source = ?)`,
		int(v1.KeySource_KEY_SOURCE_PASSPHRASE)).Scan(&needed)
	if err == nil && needed {
		_, err = v.lasting()
	}
	return err
}

// Status says where the key is, and tries to open the vault with it.
func (v *Vault) Status(ctx context.Context) (*v1.Vault, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	r, err := v.record(ctx)
	if errors.Is(err, sql.ErrNoRows) {
		return &v1.Vault{}, nil
	} else if err != nil {
		return nil, err
	}
	status := &v1.Vault{KeySource: r.source, Note: r.note, KeyTime: timestamppb.New(time.Unix(0, r.created))}
	if r.source != v1.KeySource_KEY_SOURCE_PASSPHRASE {
		status.KeyLocation = v.keeper(r).location
	}
	if _, err := v.load(ctx); err != nil {
		status.Locked, status.Problem = true, err.Error()
	}
	return status, nil
}

// Unlock opens a vault that is behind a passphrase. If the config asks for one
// and there is no vault yet, this sets it.
func (v *Vault) Unlock(ctx context.Context, passphrase string) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	r, err := v.record(ctx)
	switch {
	case errors.Is(err, sql.ErrNoRows) && v.c.Settings().KeySource == "passphrase":
		return v.replaceKey(ctx, v1.KeySource_KEY_SOURCE_PASSPHRASE, passphrase, "")
	case err != nil && !errors.Is(err, sql.ErrNoRows):
		return err
	case r.source != v1.KeySource_KEY_SOURCE_PASSPHRASE:
		return fault.State("the vault has no passphrase; to set one, run `palyra vault rotate-key --to passphrase`")
	}
	err = v.unwrap(ctx, r, [][]byte{stretch(passphrase, r.salt)})
	if errors.Is(err, errWrongKey) {
		return fault.Invalid("that is not the vault's passphrase; try again")
	}
	return err
}

// load returns the keys, fetching the master key or making the first one. The
// caller holds mu.
func (v *Vault) load(ctx context.Context) (*keys, error) {
	if k := v.keys.Load(); k != nil {
		return k, nil
	}
	r, err := v.record(ctx)
	if errors.Is(err, sql.ErrNoRows) {
		err = v.create(ctx)
	} else if err == nil {
		err = v.fetch(ctx, r)
	}
	return v.keys.Load(), err
}

// fetch opens the vault from the recorded place, and never from another.
func (v *Vault) fetch(ctx context.Context, r keyRecord) error {
	if r.source == v1.KeySource_KEY_SOURCE_PASSPHRASE {
		passphrase := v.c.Getenv(PassphraseEnv)
		if passphrase == "" {
			return fault.State("the vault is locked; run `palyra vault unlock`")
		}
		err := v.unwrap(ctx, r, [][]byte{stretch(passphrase, r.salt)})
		if errors.Is(err, errWrongKey) {
			return fault.State("the vault is locked, as %s is not its passphrase; run `palyra vault unlock`", PassphraseEnv)
		}
		return err
	}
	place := v.keeper(r)
	masters, err := place.load()
	if err == nil {
		if err = v.unwrap(ctx, r, masters); !errors.Is(err, errWrongKey) {
			return err
		}
	}
	return fault.State("the vault is locked: read its key from %s: %w; %s", place.location, err, place.remedy)
}

var errWrongKey = errors.New("the key is not there")

// unwrap opens the vault with whichever of masters fits. The Redactor learns
// the values before anyone can see that the vault is open.
func (v *Vault) unwrap(ctx context.Context, r keyRecord, masters [][]byte) error {
	for _, master := range masters {
		plain, err := open(newCipher(master), []byte(wrapLabel), r.wrapped)
		if err != nil {
			continue
		}
		k := newKeys(plain)
		all, err := readSecrets(ctx, v.c.DB, k)
		if err != nil {
			return err
		}
		for _, s := range all {
			v.c.Redactor.Add(s.name, s.value)
		}
		v.master = master
		v.keys.Store(k)
		return nil
	}
	return errWrongKey
}

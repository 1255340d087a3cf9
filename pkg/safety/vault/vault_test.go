package vault

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	system "github.com/zalando/go-keyring"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/config"
)

const (
	inKeyring    = v1.KeySource_KEY_SOURCE_KEYRING
	inPassphrase = v1.KeySource_KEY_SOURCE_PASSPHRASE
	inFile       = v1.KeySource_KEY_SOURCE_FILE
	value        = "a-long-enough-value"
	passphrase   = "café au lait"
)

// fixture is a vault on a desktop, whose keyring is a map.
type fixture struct {
	*Vault
	t       *testing.T
	env     map[string]string
	choice  string
	entries *sync.Map
	trouble error
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func setUp(t *testing.T) *fixture {
	t.Helper()
	h := home.At(t.TempDir())
	db := must(store.Open(t.Context(), h.Database()))
	t.Cleanup(func() { _ = db.Close() })
	f := &fixture{t: t, entries: new(sync.Map), env: map[string]string{"DBUS_SESSION_BUS_ADDRESS": "unused", "USER": "user"}}
	f.Vault = &Vault{c: Config{DB: db, Home: h, Settings: func() config.Vault { return config.Vault{KeySource: f.choice} }, Getenv: func(name string) string { return f.env[name] }}}
	f.restart()
	return f
}

func (f *fixture) restart() {
	c := f.c
	c.Redactor = redact.New()
	f.Vault = New(c)
	f.keyring = keyring{
		timeout: time.Minute,
		get: func(_, entry string) (string, error) {
			if content, ok := f.entries.Load(entry); f.trouble != nil {
				return "", f.trouble
			} else if ok {
				return content.(string), nil
			}
			return "", system.ErrNotFound
		},
		set:    func(_, entry, content string) error { f.entries.Store(entry, content); return nil },
		remove: func(_, entry string) error { f.entries.Delete(entry); return nil },
	}
}

func (f *fixture) put(scope, name, value string) { must(f.Put(f.t.Context(), scope, name, value)) }

func (f *fixture) exec(query string) {
	must(0, f.c.DB.Write(f.t.Context(), store.Lazy, func(tx *store.Tx) error { _, err := tx.Exec(query); return err }))
}

func (f *fixture) wantOpen(source v1.KeySource) {
	f.t.Helper()
	must(0, f.Ready(f.t.Context()))
	if f.c.Redactor.String(value) == value {
		f.t.Error("the vault is ready, and its value is not masked")
	}
	_, fileErr := os.Stat(f.c.Home.Path(KeyFile))
	_, inEntry := f.entries.Load(f.c.Home.State)
	if got := must(f.Status(f.t.Context())); got.KeySource != source || (fileErr == nil) != (source == inFile) || inEntry != (source == inKeyring) {
		f.t.Errorf("status %v, file %v, entry %v; want the key only in %v", got, fileErr, inEntry, source)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestOneAgentNeverGetsAnothersSecret(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	for _, scope := range []string{"global", "agent:a", "principal:p"} {
		f.put(scope, "S", scope)
	}
	f.put("agent:a", "OWN", value)
	for want, env := range map[string][2]string{"agent:a": {"a", "p"}, "principal:p": {"b", "p"}, "global": {"b", "q"}} {
		if got := must(f.Secret(t.Context(), env[0], env[1], "S")); got != want {
			t.Errorf("%+v got %q, want %q", env, got, want)
		}
	}
	_, err := f.Secret(t.Context(), "b", "a", "OWN")
	wantError(t, err, "no secret")
	f.exec(`UPDATE vault_secrets SET scope = 'agent:b' WHERE name = 'OWN'`)
	_, err = f.Secret(t.Context(), "b", "a", "OWN")
	wantError(t, err, "does not decrypt")
	f.exec(`UPDATE vault_secrets SET name = 'T' WHERE scope = 'global'`)
	_, err = f.Secret(t.Context(), "b", "a", "T")
	wantError(t, err, "does not decrypt")
}

func TestRotationMovesTheKeyAndKeepsOldData(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	f.put("", "S", value)
	sealed, digest := must(f.Seal([]byte("aad"), []byte("old"))), must(f.Digest([]byte("old")))
	f.wantOpen(inKeyring)
	for _, to := range []v1.KeySource{inKeyring, inFile, inFile, inPassphrase, inKeyring} {
		oldMaster, oldKeys, phrase := f.master, f.keys.Load(), ""
		if to == inPassphrase {
			phrase = passphrase
		}
		must(0, f.Rotate(t.Context(), to, phrase))
		f.restart()
		if f.unwrap(t.Context(), must(f.record(t.Context())), [][]byte{oldMaster}) == nil || len(must(readSecrets(t.Context(), f.c.DB, oldKeys))) > 0 {
			t.Errorf("the old keys still work after a move to %v", to)
		}
		if to == inPassphrase {
			wantError(t, f.Ready(t.Context()), "palyra vault unlock")
			wantError(t, f.Unlock(t.Context(), "another phrase"), "not the vault's passphrase")
			must(0, f.Unlock(t.Context(), "cafe\u0301 au lait"))
		}
		f.wantOpen(to)
		if string(must(f.Open([]byte("aad"), sealed))) != "old" || must(f.Digest([]byte("old"))) != digest {
			t.Errorf("old data changed after a move to %v", to)
		}
	}
	_, err := f.Open([]byte("other"), sealed)
	wantError(t, err, "does not decrypt")
}

func TestRotationThatStopsHalfwayLosesNothing(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	f.choice = "file"
	f.put("", "S", value)
	f.exec(`CREATE TRIGGER no_room BEFORE INSERT ON vault_key BEGIN SELECT RAISE(ABORT, 'full'); END`)
	wantError(t, f.Rotate(t.Context(), inFile, ""), "full")
	wantError(t, f.Rotate(t.Context(), inPassphrase, "1234567"), "MinPassphraseLength")
	f.restart()
	f.wantOpen(inFile)
	if mode := must(os.Stat(f.c.Home.Path(KeyFile))).Mode(); mode != 0o600 {
		t.Errorf("the key's mode is %v", mode)
	}
}

// Pitfall 16.
func TestRotationThatCannotReadWhereTheKeyIsStoresNoKey(t *testing.T) {
	f := setUp(t)
	f.choice = "file"
	f.put("", "A", value)
	left, leave := context.WithCancel(t.Context())
	leave()
	if err := f.Rotate(left, v1.KeySource_KEY_SOURCE_UNSPECIFIED, ""); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the failure to read", err)
	}
	f.entries.Range(func(entry, _ any) bool {
		t.Errorf("the keyring got the entry %q", entry)
		return true
	})
	f.restart()
	f.wantOpen(inFile)
}

func TestKeyringFailureNeverDowngradesSilently(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	f.put("", "S", value)
	f.restart()
	f.trouble, f.choice = errors.New("no such service"), "file"
	wantError(t, f.Ready(t.Context()), "no such service")
	_, err := f.Put(t.Context(), "", "T", value)
	wantError(t, err, "locked")
	f.trouble = nil
	f.wantOpen(inKeyring)

	f = setUp(t)
	f.trouble, f.choice = errors.New("no such service"), "keyring"
	_, err = f.Put(t.Context(), "", "S", value)
	wantError(t, err, "no such service")
	f.choice = "auto"
	f.put("", "S", value)
	f.wantOpen(inFile)
	if note := must(f.Status(t.Context())).Note; !strings.Contains(note, "no such service") {
		t.Errorf("the note %q does not say why the key is in a file", note)
	}
}

func TestKeyringThatNeverAnswersIsGivenUp(t *testing.T) {
	t.Parallel()
	_, err := keyring{timeout: time.Millisecond}.ask(func() (string, error) { <-t.Context().Done(); return "", nil })
	wantError(t, err, "KeyringTimeout")
}

func TestHomesShareNoKeyringEntry(t *testing.T) {
	t.Parallel()
	a, b := setUp(t), setUp(t)
	b.entries = a.entries
	a.put("", "S", value)
	b.put("", "S", value)
	must(0, b.Rotate(t.Context(), inFile, ""))
	a.restart()
	a.wantOpen(inKeyring)
}

func TestEmptyVaultMakesNoKeyAndALostKeyIsNotReplaced(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	f.env = nil
	if must(0, f.Ready(t.Context())); must(f.Status(t.Context())).KeyTime != nil {
		t.Error("an unused vault made a key")
	}
	f.put("", "S", value)
	must(0, os.Remove(f.c.Home.Path(KeyFile)))
	f.restart()
	_, err := f.Seal(nil, nil)
	wantError(t, err, "put that file back")
}

func TestPassphraseFromTheEnvironment(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	f.env[PassphraseEnv] = passphrase
	f.put("", "S", value)
	f.restart()
	f.wantOpen(inPassphrase)
}

func TestBadSecretsAreRefused(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	f.put("", strings.Repeat("N", MaxNameBytes), value)
	for want, s := range map[string]plainSecret{
		"MaxSecretBytes":  {"", "S", strings.Repeat("v", MaxSecretBytes+1)},
		"MaxNameBytes":    {"", strings.Repeat("N", MaxNameBytes+1), value},
		"is empty":        {"", "S", ""},
		"not text":        {"", "S", "a\x00b"},
		"DEPLOY_TOKEN":    {"", "S=x", value},
		`"auth:1" is not`: {"auth:1", "S", value},
		`"agent:" is not`: {"agent:", "S", value},
	} {
		_, err := f.Put(t.Context(), s.scope, s.name, s.value)
		wantError(t, err, want)
	}
}

func TestListIsPagedAndHidesCredentials(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	f.put("Global", "B", strings.Repeat("v", MaxSecretBytes))
	f.put("agent:a", "C", value)
	f.put("", "A", value)
	must(0, f.Write(t.Context(), "auth:1", map[string]string{"KEY": value}, func(*store.Tx) error { return nil }))
	var names string
	for req := (&v1.ListSecretsRequest{PageSize: 2}); req.PageToken != "" || names == ""; {
		all, next, err := f.List(t.Context(), req)
		for _, s := range must(all, err) {
			names += s.Name
		}
		req.PageToken = next
	}
	if names != "CAB" {
		t.Errorf("listed %q, want CAB", names)
	}
}

func FuzzScopeAndCiphertext(f *testing.F) {
	for _, seed := range []string{"", "GLOBAL", "agent:a", "principal:É", "auth:x", "\x01" + strings.Repeat("n", 40)} {
		f.Add(seed)
	}
	aead := newCipher(make([]byte, keyBytes))
	f.Fuzz(func(t *testing.T, s string) {
		if scope, err := parseScope(s); err == nil && (strings.ContainsAny(scope, " \x00") || strings.HasPrefix(scope, "auth:")) {
			t.Errorf("%q gave the scope %q", s, scope)
		}
		if _, err := open(aead, nil, []byte(s)); err == nil {
			t.Errorf("%q decrypted", s)
		}
	})
}

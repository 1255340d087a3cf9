package backup

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/safety/vault"
)

const lockLabel = "palyra backup"

// A lock holds the key of an archive's sealed files, wrapped once for each way of opening it.
type lock struct {
	// Passphrase says that Key is wrapped by a passphrase, and not by a recovery key.
	Passphrase bool   `json:"passphrase"`
	Salt       []byte `json:"salt"`
	Key        []byte `json:"key"`
	// HomeKeys are wrapped by keys that only the home which made the archive has.
	HomeKeys [][]byte `json:"homeKeys"`
}

// newLock returns a lock, the key that it holds, and the recovery key if there is no passphrase.
func newLock(passphrase string, homeKeys []vault.Key) (_ *lock, key vault.Key, recoveryKey string, _ error) {
	l := &lock{Passphrase: passphrase != "", Salt: []byte(rand.Text())}
	if l.Passphrase && utf8.RuneCountInString(passphrase) < vault.MinPassphraseLength {
		return nil, nil, "", fault.Invalid("give a passphrase of at least %d characters (vault.MinPassphraseLength)", vault.MinPassphraseLength)
	}
	if !l.Passphrase {
		var groups []string
		for group := range slices.Chunk([]byte((rand.Text() + rand.Text())[:32]), 4) {
			groups = append(groups, string(group))
		}
		recoveryKey = strings.Join(groups, "-")
	}
	key = vault.NewKey()
	l.Key = l.keyOf(passphrase+recoveryKey).Seal(lockLabel, key)
	for _, homeKey := range homeKeys {
		l.HomeKeys = append(l.HomeKeys, homeKey.Seal(lockLabel, key))
	}
	return l, key, recoveryKey, nil
}

// keyOf takes a recovery key however it was copied: in any case, with any spacing, and with 0, 1 and 8,
// which it never has, for the letters that they look like.
func (l *lock) keyOf(secret string) vault.Key {
	if l.Passphrase {
		return vault.Stretch(secret, l.Salt)
	}
	plain := strings.NewReplacer("-", "", "–", "", "0", "O", "1", "I", "8", "B").Replace(strings.ToUpper(secret))
	return vault.Derive([]byte(strings.Join(strings.Fields(plain), "")))
}

func (l *lock) kind() string {
	if l.Passphrase {
		return "passphrase"
	}
	return "recovery key"
}

func (l *lock) openWith(secret string) (vault.Key, error) {
	key, err := l.keyOf(secret).Open(lockLabel, l.Key)
	if err != nil {
		return nil, fault.Invalid("that is not its %s; try again, or leave out --key to restore all but its secrets", l.kind())
	}
	return key, nil
}

// openAtHome returns nil in any home but the one that made the archive.
func (l *lock) openAtHome(homeKeys []vault.Key) vault.Key {
	for _, homeKey := range homeKeys {
		for _, wrapped := range l.HomeKeys {
			if key, err := homeKey.Open(lockLabel, wrapped); err == nil {
				return key
			}
		}
	}
	return nil
}

// isSecret reports whether a file of the home opens something: the vault, a site, or this machine's place as a node.
func isSecret(name string) bool {
	return name == "state/"+vault.KeyFile || name == "state/node.json" || strings.HasPrefix(name, "state/browser/")
}

// sealedNames returns the names in the home of the sealed files that were unpacked in dir.
func sealedNames(dir string) (names []string, _ error) {
	err := filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			names = append(names, filepath.ToSlash(path[len(dir)+1:]))
		}
		return err
	})
	return names, unlessGone(err)
}

// unseal puts a sealed file in its place among the staged ones.
func unseal(key vault.Key, name string, staged map[string]string) error {
	part, rest, _ := strings.Cut(name, "/")
	top, _, _ := strings.Cut(rest, "/")
	sealed, err := os.ReadFile(filepath.Join(staged[sealedPart], name))
	if err != nil {
		return err
	}
	plain, err := key.Open(name, sealed)
	if err != nil || part != configPart && part != statePart || belongsHere(top) {
		return fault.State("its sealed file %.200q is damaged; use another backup", name)
	}
	path := filepath.Join(staged[part], rest)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, plain, 0o600)
}

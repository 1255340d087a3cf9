package vault

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	system "github.com/zalando/go-keyring"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/text"
)

// KeyFile is the name, in the state folder, of a master key that is kept in a file.
const KeyFile = "vault.key"

const keyringService = "palyra"

// keeper is a place for master keys, in hex, one to a line. A new key is added
// before the database uses it, and the old one dropped after, so that a crash
// between the two loses nothing.
type keeper struct {
	location, remedy string
	// read returns "" if nothing is there, and write removes the place when given "".
	read  func() (string, error)
	write func(string) error
}

func (v *Vault) keeper(r keyRecord) keeper {
	if r.source == v1.KeySource_KEY_SOURCE_FILE {
		return fileKeeper(v.c.Home.Path(KeyFile))
	}
	return v.keyring.keeper(r.entry)
}

func (k keeper) load() ([][]byte, error) {
	content, err := k.read()
	var masters [][]byte
	for _, line := range strings.Fields(content) {
		if key, err := hex.DecodeString(line); err == nil && len(key) == keyBytes {
			masters = append(masters, key)
		}
	}
	return masters, err
}

func (k keeper) save(masters [][]byte) error {
	var b strings.Builder
	for _, key := range masters {
		b.WriteString(hex.EncodeToString(key) + "\n")
	}
	return k.write(b.String())
}

// add keeps the keys that are there: one may open a backup, or a home that was moved.
func (k keeper) add(key []byte) error {
	masters, err := k.load()
	if err != nil {
		return err
	}
	return k.save(append(masters, key))
}

func (k keeper) drop(key []byte) error {
	masters, err := k.load()
	if err != nil {
		return err
	}
	return k.save(slices.DeleteFunc(masters, func(m []byte) bool { return bytes.Equal(m, key) }))
}

func fileKeeper(path string) keeper {
	return keeper{
		location: path,
		remedy:   "put that file back as it was",
		read: func() (string, error) {
			data, err := os.ReadFile(path)
			if errors.Is(err, fs.ErrNotExist) {
				return "", nil
			}
			return text.Decode(data), err
		},
		write: func(content string) error {
			if content == "" {
				return os.Remove(path)
			}
			return disk.Write(path, []byte(content), 0o600)
		},
	}
}

// keyring is the operating system's store of passwords.
type keyring struct {
	get     func(service, entry string) (string, error)
	set     func(service, entry, content string) error
	remove  func(service, entry string) error
	timeout time.Duration
}

func systemKeyring() keyring { return keyring{system.Get, system.Set, system.Delete, KeyringTimeout} }

// hasKeyring reports whether a keyring is worth asking.
func hasKeyring(getenv func(string) string) bool {
	switch {
	case getenv("PALYRA_KEYRING") == "off":
		return false
	case runtime.GOOS == "darwin":
		return getenv("USER") != ""
	default:
		return getenv("DBUS_SESSION_BUS_ADDRESS") != ""
	}
}

func (k keyring) keeper(entry string) keeper {
	return keeper{
		location: fmt.Sprintf("the keyring (service %s, entry %s)", keyringService, entry),
		remedy:   "unlock the keyring, or restart the daemon from your desktop session",
		read: func() (string, error) {
			content, err := k.ask(func() (string, error) { return k.get(keyringService, entry) })
			if errors.Is(err, system.ErrNotFound) {
				return "", nil
			}
			return content, err
		},
		write: func(content string) error {
			_, err := k.ask(func() (string, error) {
				if content == "" {
					return "", k.remove(keyringService, entry)
				}
				return "", k.set(keyringService, entry, content)
			})
			return err
		},
	}
}

// ask gives up on a keyring that is waiting for a person. The library cannot
// cancel a call, which ends when its dialog does.
func (k keyring) ask(call func() (string, error)) (string, error) {
	type answer struct {
		content string
		err     error
	}
	done := make(chan answer, 1)
	go func() {
		content, err := call()
		done <- answer{content, err}
	}()
	select {
	case a := <-done:
		return a.content, a.err
	case <-time.After(k.timeout):
		return "", fmt.Errorf("no answer in %v (KeyringTimeout)", k.timeout)
	}
}

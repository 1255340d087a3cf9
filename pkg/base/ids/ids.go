// Package ids makes and parses Palyra's identifiers, which are ULIDs.
package ids

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/oklog/ulid/v2"
)

// ID is a ULID in its canonical form: 26 upper-case characters. The empty ID
// stands for none.
type ID string

var entropy = &ulid.LockedMonotonicReader{MonotonicReader: ulid.Monotonic(rand.Reader, 0)}

// New returns a fresh ID. The IDs of one process sort in the order they were
// made, unless the clock is set back.
func New() ID {
	for {
		// The only failure is running out of IDs within one millisecond.
		if id, err := ulid.New(ulid.Now(), entropy); err == nil {
			return ID(id.String())
		}
	}
}

// Parse accepts a ULID in either case, or a UUID as the same 128 bits.
func Parse(s string) (ID, error) {
	if id, err := ulid.ParseStrict(s); err == nil {
		return ID(id.String()), nil
	}
	raw, err := hex.DecodeString(strings.ReplaceAll(s, "-", ""))
	if err == nil && len(raw) == len(ulid.ULID{}) {
		return ID(ulid.ULID(raw).String()), nil
	}
	return "", fmt.Errorf("%.64q is not an id: use a ULID (26 characters) or a UUID", s)
}

// Derive returns the nth of a row of IDs that only id gives. They have its time.
func (id ID) Derive(n int) ID {
	derived, _ := ulid.Parse(string(id))
	sum := sha256.Sum256(fmt.Append(nil, id, " ", n))
	_ = derived.SetEntropy(sum[:len(derived.Entropy())]) // it fails only for another length
	return ID(derived.String())
}

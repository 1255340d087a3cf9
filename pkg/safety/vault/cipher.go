package vault

import (
	"crypto/cipher"
	"crypto/rand"
	"errors"

	"golang.org/x/crypto/argon2"
	"golang.org/x/crypto/chacha20poly1305"
	"golang.org/x/text/unicode/norm"
)

const (
	keyBytes = chacha20poly1305.KeySize
	// lastingBytes is the part of the wrapped keys that a rotation keeps.
	lastingBytes = 2 * keyBytes
	wrapLabel    = "palyra vault keys"
	// format starts every ciphertext. 1 is XChaCha20-Poly1305, whose random
	// nonces are safe for any number of messages, and Argon2id as in stretch.
	format = 1
)

var errDamaged = errors.New("it does not decrypt: it was changed, or belongs elsewhere")

// keys are what the master key wraps.
type keys struct {
	raw     []byte // the three below, in order
	data    cipher.AEAD
	digest  []byte
	secrets cipher.AEAD
}

func newKeys(raw []byte) *keys {
	return &keys{raw, newCipher(raw[:keyBytes]), raw[keyBytes:lastingBytes], newCipher(raw[lastingBytes:])}
}

func newCipher(key []byte) cipher.AEAD {
	aead, err := chacha20poly1305.NewX(key)
	if err != nil {
		panic(err) // only a key of the wrong length fails
	}
	return aead
}

func random(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.Read(b) // it never fails
	return b
}

// stretch derives a master key, with the second setting that RFC 9106 recommends.
// An accent gives the same key however the keyboard composes it.
func stretch(passphrase string, salt []byte) []byte {
	return argon2.IDKey(norm.NFC.Bytes([]byte(passphrase)), salt, 3, 64<<10, 4, keyBytes)
}

func seal(aead cipher.AEAD, aad, plain []byte) []byte {
	nonce := random(aead.NonceSize())
	out := make([]byte, 0, 1+len(nonce)+len(plain)+aead.Overhead())
	return aead.Seal(append(append(out, format), nonce...), nonce, plain, aad)
}

func open(aead cipher.AEAD, aad, sealed []byte) ([]byte, error) {
	body := 1 + aead.NonceSize()
	if len(sealed) < body || sealed[0] != format {
		return nil, errDamaged
	}
	plain, err := aead.Open(nil, sealed[1:body], sealed[body:], aad)
	if err != nil {
		return nil, errDamaged
	}
	return plain, nil
}

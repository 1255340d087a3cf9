package vault

import (
	"crypto/hmac"
	"crypto/sha256"
	"hash"
)

// NewDigest returns the keyed hash of Digest, for content that comes in pieces.
func (v *Vault) NewDigest() (hash.Hash, error) {
	k, err := v.lasting()
	if err != nil {
		return nil, err
	}
	return hmac.New(sha256.New, k.digest), nil
}

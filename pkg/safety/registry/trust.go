package registry

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"encoding/pem"
	"os"
	"strconv"
)

// maxBundleBytes is many times the largest bundle of certificates that a system ships.
const maxBundleBytes = 16 << 20

// certificates returns the certificates in a PEM file, and none of the keys that may be beside them.
func certificates(path string) (all []byte) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxBundleBytes {
		return nil
	}
	rest, _ := os.ReadFile(path)
	for {
		_, after, begins := bytes.Cut(rest, []byte("-----BEGIN CERTIFICATE-----"))
		body, after, ends := bytes.Cut(after, []byte("-----END CERTIFICATE-----"))
		if !begins || !ends {
			return all
		}
		all = append(all, "-----BEGIN CERTIFICATE-----"...)
		all = append(all, body...)
		all = append(all, "-----END CERTIFICATE-----\n"...)
		rest = after
	}
}

// javaTrustStore returns a bundle's certificates in the format JKS, since Java reads no PEM.
func javaTrustStore(bundle []byte) []byte {
	const (
		magic, version = 0xfeedfeed, 2
		trustedEntry   = 2
		// The checksum covers the usual password in UTF-16, and a phrase that the format fixes.
		salt = "\x00c\x00h\x00a\x00n\x00g\x00e\x00i\x00t" + "Mighty Aphrodite"
	)
	big := binary.BigEndian
	appendText := func(to []byte, text string) []byte { return append(big.AppendUint16(to, uint16(len(text))), text...) }
	var entries []byte
	var count int
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		count++
		entries = big.AppendUint32(entries, trustedEntry)
		entries = appendText(entries, strconv.Itoa(count)) // its alias
		entries = big.AppendUint64(entries, 0)             // when it was added
		entries = appendText(entries, "X.509")
		entries = big.AppendUint32(entries, uint32(len(block.Bytes)))
		entries = append(entries, block.Bytes...)
	}
	store := big.AppendUint32(big.AppendUint32(big.AppendUint32(nil, magic), version), uint32(count))
	store = append(store, entries...)
	sum := sha1.Sum(append([]byte(salt), store...))
	return append(store, sum[:]...)
}

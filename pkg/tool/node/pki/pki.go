// Package pki is what the two ends of the node protocol share: certificates,
// and the pairing code that gets a node its first.
package pki

import (
	"bytes"
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base32"
	"errors"
	"strings"
	"time"

	"github.com/palyra/palyra/pkg/base/fault"
)

// clockSkew is how far behind the daemon's a node's clock may be.
const clockSkew = time.Hour

// Code is a pairing code. Its secret never crosses the network: it is the seed
// of a key, which the joining node proves to hold in the TLS handshake. So the
// listener needs no way in that is without a client certificate.
type Code struct {
	Secret [15]byte
	// Pin is the start of the SHA-256 of the authority's certificate.
	Pin [15]byte
}

// NewCode returns a fresh code for an authority.
func NewCode(authority *x509.Certificate) Code {
	c := Code{Pin: pin(authority)}
	_, _ = rand.Read(c.Secret[:])
	return c
}

func pin(authority *x509.Certificate) [15]byte {
	sum := sha256.Sum256(authority.Raw)
	return [15]byte(sum[:15])
}

func (c Code) String() string {
	text := base32.StdEncoding.EncodeToString(append(c.Secret[:], c.Pin[:]...))
	return text[:12] + "-" + text[12:24] + "-" + text[24:36] + "-" + text[36:]
}

// ParseCode reads a code in either case, with or without its dashes.
func ParseCode(text string) (Code, error) {
	raw, err := base32.StdEncoding.DecodeString(strings.ToUpper(strings.NewReplacer("-", "", " ", "").Replace(text)))
	if err != nil || len(raw) != 30 {
		return Code{}, fault.Invalid("that is not a pairing code; copy the whole of what `palyra node pair` printed")
	}
	return Code{[15]byte(raw[:15]), [15]byte(raw[15:])}, nil
}

// Key returns the key that the code stands for.
func (c Code) Key() ed25519.PrivateKey {
	seed := sha256.Sum256(append([]byte("palyra pairing "), c.Secret[:]...))
	return ed25519.NewKeyFromSeed(seed[:])
}

// Pins reports whether the code was made under an authority.
func (c Code) Pins(authority *x509.Certificate) bool { return c.Pin == pin(authority) }

// Authority signs the certificates of a daemon and its nodes.
type Authority struct {
	Certificate *x509.Certificate
	Key         ed25519.PrivateKey
}

// SelfSigned returns an authority with a given key.
func SelfSigned(key ed25519.PrivateKey) (Authority, error) {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Palyra nodes"}, NotBefore: time.Now().Add(-clockSkew), NotAfter: time.Now().AddDate(50, 0, 0),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return Authority{}, err
	}
	certificate, err := x509.ParseCertificate(der)
	return Authority{certificate, key}, err
}

// Issue returns a certificate for one end. The use keeps a node from posing as the daemon.
func (a Authority) Issue(name string, key crypto.PublicKey, use x509.ExtKeyUsage, until time.Time) ([]byte, error) {
	return x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-clockSkew), NotAfter: until,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{use},
	}, a.Certificate, key, a.Key)
}

// Issued returns when a certificate was made.
func Issued(c *x509.Certificate) time.Time { return c.NotBefore.Add(clockSkew) }

// Verify checks that an authority issued leaf for a use, and that it is in date.
func Verify(authority, leaf *x509.Certificate, use x509.ExtKeyUsage) error {
	roots := x509.NewCertPool()
	roots.AddCert(authority)
	_, err := leaf.Verify(x509.VerifyOptions{Roots: roots, KeyUsages: []x509.ExtKeyUsage{use}})
	if err == nil && bytes.Equal(leaf.Raw, authority.Raw) {
		return errors.New("the authority's own certificate names nobody")
	}
	return err
}

// ClientConfig returns the TLS settings for dialling a daemon. Its name and
// address may be anything: it is known by its authority, which trusts must accept.
func ClientConfig(own func() *tls.Certificate, trusts func(authority *x509.Certificate) bool) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13, InsecureSkipVerify: true,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return own(), nil },
		VerifyConnection: func(state tls.ConnectionState) error {
			chain := state.PeerCertificates
			if len(chain) != 2 || !trusts(chain[1]) {
				return errors.New("this is not the daemon that made the pairing code")
			}
			return Verify(chain[1], chain[0], x509.ExtKeyUsageServerAuth)
		},
	}
}

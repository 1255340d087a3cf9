package proxy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"sync"
	"time"
)

const (
	authorityLifetime = 10 * 365 * 24 * time.Hour
	leafLifetime      = 30 * 24 * time.Hour
	// clockSlack is how far back a certificate starts, for a clock that is set back meanwhile.
	clockSlack = 24 * time.Hour
	maxLeaves  = 256
)

// An Authority signs the certificates with which the proxy ends TLS. Its key is never
// stored, so it is worth nothing once the daemon has ended. The zero value is ready to use.
type Authority struct {
	once sync.Once
	root *tls.Certificate
	pem  []byte
	err  error

	mu     sync.Mutex // guards leaves
	leaves map[string]*tls.Certificate
}

func (a *Authority) make() {
	a.root, a.err = issue(&x509.Certificate{
		Subject:  pkix.Name{CommonName: "Palyra sandbox " + rand.Text()[:8]},
		NotAfter: time.Now().Add(authorityLifetime),
		IsCA:     true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	if a.err == nil {
		a.pem = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.root.Leaf.Raw})
	}
}

// PEM returns the authority's certificate. If none could be made it is empty, and Certificate says why.
func (a *Authority) PEM() []byte {
	a.once.Do(a.make)
	return a.pem
}

// Certificate returns one for a host name or an address.
func (a *Authority) Certificate(host string) (*tls.Certificate, error) {
	a.once.Do(a.make)
	if a.err != nil {
		return nil, a.err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if leaf := a.leaves[host]; leaf != nil && time.Until(leaf.Leaf.NotAfter) > clockSlack {
		return leaf, nil
	}
	template := &x509.Certificate{
		Subject:  pkix.Name{Organization: []string{"Palyra sandbox"}},
		NotAfter: time.Now().Add(leafLifetime),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	if host == "localhost" {
		template.IPAddresses = []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback}
	}
	leaf, err := issue(template, a.root)
	if err != nil {
		return nil, err
	}
	if a.leaves == nil || len(a.leaves) >= maxLeaves {
		a.leaves = map[string]*tls.Certificate{}
	}
	a.leaves[host] = leaf
	return leaf, nil
}

// issue makes a key and its certificate. With no parent, that signs itself.
func issue(template *x509.Certificate, parent *tls.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if parent == nil {
		parent = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore = time.Now().Add(-clockSlack)
	template.BasicConstraintsValid = true
	der, err := x509.CreateCertificate(rand.Reader, template, parent.Leaf, key.Public(), parent.PrivateKey)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}

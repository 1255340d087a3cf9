package executor

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"connectrpc.com/connect"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"
	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/tool/node/pki"
)

const (
	callTimeout     = 10 * time.Second
	maxMessageBytes = 64 << 20
)

// Identity is what makes this machine a node. It is stored as node.json in Palyra's home.
type Identity struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	// Authority and Certificate are in DER, and Seed is the private key's.
	Authority   []byte `json:"authority"`
	Certificate []byte `json:"certificate"`
	Seed        []byte `json:"seed"`
}

func identityFile(h home.Home) string { return h.Path("node.json") }

// Load returns the identity that Join saved.
func Load(h home.Home) (*Identity, error) {
	id := new(Identity)
	data, err := os.ReadFile(identityFile(h))
	if errors.Is(err, os.ErrNotExist) {
		return nil, fault.Invalid("this machine is not a node yet; run `palyra node pair` where the daemon is, and the command that it prints here")
	}
	if err != nil || json.Unmarshal(data, id) != nil || len(id.Seed) != ed25519.SeedSize {
		return nil, fault.Invalid("%s cannot be read; pair this node again", identityFile(h))
	}
	return id, nil
}

func (id *Identity) save(h home.Home) error {
	data, err := json.Marshal(id)
	if err != nil {
		return err
	}
	return disk.Write(identityFile(h), data, 0o600)
}

// TLS returns the certificate with which the node connects.
func (id *Identity) TLS() *tls.Certificate {
	return &tls.Certificate{Certificate: [][]byte{id.Certificate}, PrivateKey: ed25519.NewKeyFromSeed(id.Seed)}
}

// newKey returns a key's seed, and a request for its certificate.
func newKey() (seed, request []byte, err error) {
	_, key, _ := ed25519.GenerateKey(nil)
	request, err = x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key)
	return key.Seed(), request, err
}

// dial returns a client with a connection of its own, and what closes that.
func dial(address string, config *tls.Config) (palyrav1connect.NodeServiceClient, func()) {
	transport := &http.Transport{
		TLSClientConfig: config, ForceAttemptHTTP2: true, DisableCompression: true, TLSHandshakeTimeout: callTimeout,
		DialContext: (&net.Dialer{Timeout: callTimeout}).DialContext,
		// Closing an idle connection politely can wait for a link that is cut; this drops it.
		HTTP2: &http.HTTP2Config{SendPingTimeout: time.Minute},
	}
	return palyrav1connect.NewNodeServiceClient(&http.Client{Transport: transport}, "https://"+address, connect.WithReadMaxBytes(maxMessageBytes)),
		transport.CloseIdleConnections
}

// Join makes a key on this machine, and trades a pairing code for its certificate.
func Join(ctx context.Context, h home.Home, address, typedCode, name string) (*v1.Node, error) {
	code, err := pki.ParseCode(typedCode)
	if err != nil {
		return nil, err
	}
	if _, _, err := net.SplitHostPort(address); err != nil || strings.Contains(address, "/") {
		return nil, fault.Invalid("%q is not a host and port; give the daemon's nodes.listen as this machine reaches it", address)
	}
	proof, err := pki.SelfSigned(code.Key())
	id := &Identity{Address: address}
	seed, request, keyErr := newKey()
	if err := cmp.Or(err, keyErr, h.Create()); err != nil {
		return nil, err
	}
	daemon, hangUp := dial(address, pki.ClientConfig(
		func() *tls.Certificate {
			return &tls.Certificate{Certificate: [][]byte{proof.Certificate.Raw}, PrivateKey: proof.Key}
		},
		func(authority *x509.Certificate) bool { id.Authority = authority.Raw; return code.Pins(authority) }))
	defer hangUp()
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	host, _ := os.Hostname()
	joined, err := daemon.JoinNode(ctx, &v1.JoinNodeRequest{Name: cmp.Or(name, host), CertificateRequest: request})
	if err != nil && !connect.IsWireError(err) {
		return nil, fmt.Errorf("could not join (%s); check the address, and since a code is good only once and for a few minutes, make another with `palyra node pair`", errors.Unwrap(err).Error())
	} else if err != nil {
		return nil, err
	}
	id.Name, id.Certificate, id.Seed = joined.Node.Name, joined.Certificate, seed
	return joined.Node, id.save(h)
}

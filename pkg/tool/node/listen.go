package node

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/tool/node/pki"
)

const (
	sealedFor        = "palyra node authority"
	handshakeTimeout = 10 * time.Second
)

// peer is who is at the other end of a connection: a node, or the holder of a code.
type peer struct {
	node ids.ID
	code string
}

type peerKey struct{}

// Listen opens the node listener, unless it is open.
func (h *Hub) Listen(ctx context.Context) error {
	h.starting.Lock()
	defer h.starting.Unlock()
	address := h.Settings().Listen
	if h.server != nil {
		return nil
	} else if address == "" {
		return fault.State("nodes are off; turn them on with `palyra config set nodes.listen 0.0.0.0:7422`")
	}
	own, err := h.credentials(ctx)
	if err != nil {
		return err
	}
	l, err := net.Listen("tcp", address)
	if err != nil {
		return fault.State("%w; set nodes.listen to another address", err)
	}
	h.address = l.Addr().String()
	h.server = &http.Server{
		Handler: http.HandlerFunc(h.serve), ReadHeaderTimeout: handshakeTimeout, IdleTimeout: time.Minute,
		HTTP2: &http.HTTP2Config{SendPingTimeout: time.Minute}, ErrorLog: slog.NewLogLogger(h.Log.Handler(), slog.LevelDebug),
		TLSConfig: &tls.Config{
			MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{own}, ClientAuth: tls.RequireAnyClientCert, SessionTicketsDisabled: true,
			VerifyConnection: func(state tls.ConnectionState) error { _, err := h.identify(&state); return err },
		},
	}
	go func() { _ = h.server.ServeTLS(l, "", "") }() // until Close
	h.Log.Info("listening for nodes", "address", h.address)
	return nil
}

// Close closes the listener and its connections.
func (h *Hub) Close() {
	h.starting.Lock()
	defer h.starting.Unlock()
	if h.server != nil {
		_ = h.server.Close()
	}
}

// serve checks the peer again, since its certificate or code may have ended since the handshake.
func (h *Hub) serve(w http.ResponseWriter, r *http.Request) {
	p, err := h.identify(r.TLS)
	if err != nil {
		w.Header().Set("Connection", "close") // a node comes back with its renewed certificate
		http.Error(w, err.Error(), http.StatusUnauthorized)
		return
	}
	h.Handler.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), peerKey{}, p)))
}

func (h *Hub) identify(state *tls.ConnectionState) (peer, error) {
	leaf := state.PeerCertificates[0]
	if pki.Verify(h.authority.Certificate, leaf, x509.ExtKeyUsageClientAuth) == nil {
		return peer{node: ids.ID(leaf.Subject.CommonName)}, nil
	}
	key, _ := leaf.PublicKey.(ed25519.PublicKey)
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Now().Before(h.codes[string(key)].expires) {
		return peer{code: string(key)}, nil
	}
	return peer{}, errors.New("the certificate is neither a node's nor an unused code's")
}

// credentials loads the authority, making it the first time, and returns a
// certificate for this daemon whose key is never stored.
func (h *Hub) credentials(ctx context.Context) (tls.Certificate, error) {
	var der, sealed []byte
	err := h.DB.QueryRow(ctx, "SELECT certificate, sealed_key FROM node_authority").Scan(&der, &sealed)
	if errors.Is(err, sql.ErrNoRows) {
		err = h.newAuthority(ctx)
	} else if err == nil {
		err = h.openAuthority(der, sealed)
	}
	if err != nil {
		return tls.Certificate{}, err
	}
	public, key, _ := ed25519.GenerateKey(nil)
	der, err = h.authority.Issue("daemon", public, x509.ExtKeyUsageServerAuth, h.authority.Certificate.NotAfter)
	return tls.Certificate{Certificate: [][]byte{der, h.authority.Certificate.Raw}, PrivateKey: key}, err
}

func (h *Hub) newAuthority(ctx context.Context) (err error) {
	_, key, _ := ed25519.GenerateKey(nil)
	if h.authority, err = pki.SelfSigned(key); err != nil {
		return err
	}
	sealed, err := h.Cipher.Seal([]byte(sealedFor), key.Seed())
	if err != nil {
		return err
	}
	return h.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		_, err := tx.Exec("INSERT INTO node_authority VALUES (1, ?, ?)", h.authority.Certificate.Raw, sealed)
		return err
	})
}

func (h *Hub) openAuthority(der, sealed []byte) error {
	seed, err := h.Cipher.Open([]byte(sealedFor), sealed)
	if err != nil {
		return err
	}
	h.authority.Key = ed25519.NewKeyFromSeed(seed)
	h.authority.Certificate, err = x509.ParseCertificate(der)
	return err
}

package node

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"maps"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/tomlfile"
	"github.com/palyra/palyra/pkg/tool/node/pki"
)

var errRevoked = fault.Denied("this node was revoked; pair it again with `palyra node pair`")

// pairing is a code that has not been used.
type pairing struct {
	name, principal string
	expires         time.Time
}

// Pair makes a code, opening the listener if it was only just turned on.
func (h *Hub) Pair(ctx context.Context, req *v1.PairNodeRequest) (*v1.PairNodeResponse, error) {
	if err := h.Listen(ctx); err != nil {
		return nil, err
	}
	if err := h.lock(ctx); err != nil {
		return nil, err
	}
	defer h.mu.Unlock()
	if req.Name != "" {
		if err := h.checkName(req.Name); err != nil {
			return nil, err
		}
	}
	if maps.DeleteFunc(h.codes, func(_ string, p pairing) bool { return time.Now().After(p.expires) }); len(h.codes) >= MaxCodes {
		return nil, fault.Limit("%d codes are unused (node.MaxCodes); use them, or wait for them to expire", MaxCodes)
	}
	code, p := pki.NewCode(h.authority.Certificate), pairing{req.Name, cmp.Or(req.Principal, access.From(ctx).Principal), time.Now().Add(CodeLifetime)}
	h.codes[string(code.Key().Public().(ed25519.PublicKey))] = p
	return &v1.PairNodeResponse{Code: code.String(), Address: h.address, ExpireTime: timestamppb.New(p.expires)}, nil
}

func (h *Hub) checkName(name string) error {
	if len(name) > MaxNameBytes || !tomlfile.IsBare(strings.ReplaceAll(name, ".", "-")) {
		return fault.Invalid("a node's name has 1 to %d (node.MaxNameBytes) letters, digits, dots, - and _; choose another with --name", MaxNameBytes)
	}
	if m, err := h.find(access.Owner(), name); err == nil && !m.revoked() {
		return fault.Exists("a node is called %s already; revoke it, or choose another name with --name", name)
	}
	return nil
}

// Join makes a node of the peer who holds a code, and uses the code up.
func (h *Hub) Join(ctx context.Context, req *v1.JoinNodeRequest) (*v1.JoinNodeResponse, error) {
	if err := h.lock(ctx); err != nil {
		return nil, err
	}
	defer h.mu.Unlock()
	from, _ := ctx.Value(peerKey{}).(peer)
	p, unused := h.codes[from.code]
	if !unused {
		return nil, fault.Denied("joining needs an unused pairing code")
	}
	m := &member{waiting: map[ids.ID]*exchange{}, record: &v1.Node{
		Id: ids.New().Proto(), Name: cmp.Or(p.name, req.Name), State: v1.NodeState_NODE_STATE_OFFLINE, Principal: p.principal, CreateTime: timestamppb.Now(),
	}}
	if err := h.checkName(m.record.Name); err != nil {
		return nil, err
	}
	certificate, err := h.issue(ctx, m, req.CertificateRequest)
	if err != nil {
		return nil, err
	}
	delete(h.codes, from.code)
	h.nodes[ids.Of(m.record.Id)] = m
	return &v1.JoinNodeResponse{Node: m.describe(), Certificate: certificate}, nil
}

// Renew gives the node that calls a fresh certificate.
func (h *Hub) Renew(ctx context.Context, request []byte) ([]byte, error) {
	m, err := h.lockCaller(ctx)
	if err != nil {
		return nil, err
	}
	defer h.mu.Unlock()
	return h.issue(ctx, m, request)
}

// issue takes only the key from a request. The name is the node's id.
func (h *Hub) issue(ctx context.Context, m *member, der []byte) ([]byte, error) {
	request, err := x509.ParseCertificateRequest(der)
	if err == nil {
		err = request.CheckSignature()
	}
	if err != nil {
		return nil, fault.Invalid("certificate_request: %w", err)
	}
	until := time.Now().Add(h.Settings().CertificateLifetime.Or(DefaultCertificateLifetime))
	if err := h.save(ctx, m, store.Synced, func(n *v1.Node) { n.CertificateExpireTime = timestamppb.New(until) }); err != nil {
		return nil, err
	}
	return h.authority.Issue(m.record.Id.Ulid, request.PublicKey, x509.ExtKeyUsageClientAuth, until)
}

// lockCaller takes the lock, and returns the node that calls.
func (h *Hub) lockCaller(ctx context.Context) (*member, error) {
	if err := h.lock(ctx); err != nil {
		return nil, err
	}
	from, _ := ctx.Value(peerKey{}).(peer)
	m := h.nodes[from.node]
	if m == nil || m.revoked() {
		h.mu.Unlock()
		return nil, errRevoked
	}
	m.seen = time.Now()
	return m, nil
}

// Package node is the daemon's end of remote execution: it pairs nodes, keeps
// their sessions, and sends them tool calls that have passed the gate.
package node

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/tool/node/pki"
)

// Cipher protects the key of the nodes' certificate authority.
type Cipher interface {
	Seal(aad, plain []byte) ([]byte, error)
	Open(aad, sealed []byte) ([]byte, error)
}

// Config is what a Hub needs.
type Config struct {
	DB       *store.DB
	Cipher   Cipher
	Settings func() config.Nodes
	// Handler serves NodeService.
	Handler http.Handler
	Log     *slog.Logger
}

// Hub knows all nodes. It does nothing until it is used.
type Hub struct {
	Config

	starting  sync.Mutex // guards the listener's fields, which then never change
	server    *http.Server
	address   string
	authority pki.Authority

	mu    sync.Mutex // guards the rest, and every member and exchange
	nodes map[ids.ID]*member
	codes map[string]pairing // by public key
}

// member is a node, with its session.
type member struct {
	record   *v1.Node // replaced, never changed
	seen     time.Time
	instance ids.ID
	link     *link // nil while it is offline
	waiting  map[ids.ID]*exchange
}

func (m *member) revoked() bool { return m.record.State == v1.NodeState_NODE_STATE_REVOKED }

func (m *member) describe() *v1.Node {
	n := proto.CloneOf(m.record)
	if !m.seen.IsZero() {
		n.SeenTime = timestamppb.New(m.seen)
	}
	if m.link != nil && !m.revoked() {
		n.State = v1.NodeState_NODE_STATE_ONLINE
	}
	return n
}

// lock takes the Hub's lock, first reading the nodes if that has not been done.
func (h *Hub) lock(ctx context.Context) error {
	h.mu.Lock()
	if h.nodes != nil {
		return nil
	}
	all, err := store.All(ctx, h.DB, store.Record[v1.Node], "SELECT record FROM nodes")
	if err != nil {
		h.mu.Unlock()
		return err
	}
	h.nodes, h.codes = map[ids.ID]*member{}, map[string]pairing{}
	for _, n := range all {
		h.nodes[ids.Of(n.Id)] = &member{record: n, waiting: map[ids.ID]*exchange{}}
	}
	return nil
}

// save stores a change to a node's record, and then makes it. The lock is held.
func (h *Hub) save(ctx context.Context, m *member, d store.Durability, change func(*v1.Node)) error {
	n := proto.CloneOf(m.record)
	if change(n); !m.seen.IsZero() {
		n.SeenTime = timestamppb.New(m.seen)
	}
	record, err := proto.Marshal(n)
	if err == nil {
		err = h.DB.Write(ctx, d, func(tx *store.Tx) error {
			_, err := tx.Exec("INSERT OR REPLACE INTO nodes VALUES (?, ?)", ids.Of(n.Id), record)
			return err
		})
	}
	if err == nil {
		m.record = n
	}
	return err
}

// sorted returns the members by name, with a revoked one after its successor.
func (h *Hub) sorted() []*member {
	return slices.SortedFunc(maps.Values(h.nodes), func(a, b *member) int {
		return cmp.Or(cmp.Compare(a.record.Name, b.record.Name), cmp.Compare(b.record.Id.Ulid, a.record.Id.Ulid))
	})
}

// List returns the nodes that the caller in ctx may see.
func (h *Hub) List(ctx context.Context) ([]*v1.Node, error) {
	if err := h.lock(ctx); err != nil {
		return nil, err
	}
	defer h.mu.Unlock()
	var all []*v1.Node
	for _, m := range h.sorted() {
		if access.From(ctx).Sees(m.record.Principal) {
			all = append(all, m.describe())
		}
	}
	return all, nil
}

func (h *Hub) find(caller access.Caller, name string) (*member, error) {
	id, _ := ids.Parse(name)
	for _, m := range h.sorted() {
		if caller.Sees(m.record.Principal) && (ids.Of(m.record.Id) == id || strings.EqualFold(m.record.Name, name)) {
			return m, nil
		}
	}
	return nil, fault.NotFound("there is no node %.80q; `palyra node list` shows them", name)
}

// Get returns the node with a name or an id.
func (h *Hub) Get(ctx context.Context, name string) (*v1.Node, error) {
	return h.change(ctx, name, func(*member) error { return nil })
}

// Revoke locks a node out, and ends its session and the calls that wait for it.
func (h *Hub) Revoke(ctx context.Context, name string) (*v1.Node, error) {
	return h.change(ctx, name, func(m *member) error {
		if err := h.save(ctx, m, store.Synced, func(n *v1.Node) { n.State = v1.NodeState_NODE_STATE_REVOKED }); err != nil {
			return err
		}
		if m.link != nil {
			m.link.end(errRevoked)
		}
		m.abandon("the node was revoked")
		return nil
	})
}

func (h *Hub) change(ctx context.Context, name string, change func(*member) error) (*v1.Node, error) {
	if err := h.lock(ctx); err != nil {
		return nil, err
	}
	defer h.mu.Unlock()
	m, err := h.find(access.From(ctx), name)
	if err == nil {
		err = change(m)
	}
	if err != nil {
		return nil, err
	}
	return m.describe(), nil
}

package compact

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/agent"
	"github.com/palyra/palyra/pkg/core/budget"
	"github.com/palyra/palyra/pkg/core/history"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/model"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/store/journal"
)

const (
	// fallbackWindow stands in where no model can say what its window is.
	fallbackWindow = 32 << 10
	maxPreviews    = 32
)

// Manual compacts an idle session at a person's request: first a preview, and
// then its application. It is safe for concurrent use.
type Manual struct {
	DB       *store.DB
	Sessions *session.Store
	History  history.Source
	Agents   *agent.Registry
	Settings func() *config.Config
	Clean    func(string) string
	// Route resolves the model that a session last used, with a caller's keys.
	Route func(context.Context, *v1.Session, *v1.CallerContext) (*model.Route, error)

	mu sync.Mutex // guards previews
	// previews are the latest compactions that wait to be applied, one a session.
	previews []preview
}

type preview struct {
	id, session ids.ID
	head        uint64 // the journal's head when it was made
	compaction  *v1.Compaction
}

// Preview summarizes a session's older history, and leaves the journal alone.
func (m *Manual) Preview(ctx context.Context, s *v1.Session, req *v1.PreviewCompactionRequest) (*v1.PreviewCompactionResponse, error) {
	if err := session.Idle(s); err != nil {
		return nil, err
	}
	id := ids.Of(s.Id)
	head, err := journal.Head(ctx, m.DB, id)
	if err != nil {
		return nil, err
	}
	view, err := m.History.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	options := Options{Window: cmp.Or(int(s.ContextWindow), fallbackWindow), Instructions: m.Clean(req.Instructions)}
	if !req.WithoutModel {
		options.Ask = m.asker(ctx, s, req.Caller)
	}
	c, err := Plan(ctx, view, options)
	if err != nil {
		return nil, err
	}
	p := preview{id: ids.New(), session: id, head: head, compaction: c}
	m.Forget(id)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.previews = append(m.previews[max(0, len(m.previews)-maxPreviews+1):], p)
	return &v1.PreviewCompactionResponse{PreviewId: p.id.Proto(), Compaction: c}, nil
}

// asker returns nil if the session's agent or model cannot be had. The summary is then an extract.
func (m *Manual) asker(ctx context.Context, s *v1.Session, caller *v1.CallerContext) func(context.Context, model.Request) (string, error) {
	a, err := m.Agents.Get(s.Agent)
	if err != nil {
		return nil
	}
	route, err := m.Route(ctx, s, caller)
	if err != nil {
		return nil
	}
	check := func(ctx context.Context) error {
		return budget.Check(ctx, m.DB, a.Key, budget.Spent{}, a.Budget, m.Settings().Run.Budget)
	}
	pay := func(u model.Usage) error {
		used := budget.Usage(u)
		payer := budget.Payer{Principal: s.Principal, Agent: a.Key, Model: route.Name()}
		return m.DB.Write(context.WithoutCancel(ctx), store.Lazy, func(tx *store.Tx) error {
			return errors.Join(session.Charge(tx, ids.Of(s.Id), used), budget.Record(tx, payer, used))
		})
	}
	return Summarizer{Model: route, Clean: m.Clean, Check: check, Pay: pay}.Ask()
}

// Apply commits a preview, or with no id the session's latest.
func (m *Manual) Apply(ctx context.Context, sessionID, previewID ids.ID) (*v1.Compaction, error) {
	p := m.latest(sessionID)
	if p.id == "" || previewID != "" && previewID != p.id {
		return nil, fault.NotFound("there is no such preview to apply; run `palyra sessions compact preview %s` first", sessionID)
	}
	err := m.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		head, err := journal.Head(ctx, tx, sessionID)
		if err != nil {
			return err
		}
		if head != p.head {
			return fault.State("the conversation has changed since the preview; preview it again")
		}
		return m.Sessions.Amend(tx, sessionID, &v1.RunStreamEvent{Event: &v1.RunStreamEvent_Compaction{Compaction: p.compaction}})
	})
	if err == nil {
		m.Forget(sessionID)
	}
	return p.compaction, err
}

// Undo undoes the compaction in force. What was said since stays.
func (m *Manual) Undo(ctx context.Context, sessionID ids.ID) (*v1.Compaction, error) {
	view, err := m.History.Load(ctx, sessionID)
	if err != nil {
		return nil, err
	}
	if view.Summary == nil {
		return nil, fault.State("the conversation is not compacted, so there is nothing to undo")
	}
	undo := &v1.RunStreamEvent_CompactionUndo{CompactionUndo: &v1.CompactionUndo{Cursor: view.Summary.Cursor}}
	return view.Summary.GetCompaction(), m.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		return m.Sessions.Amend(tx, sessionID, &v1.RunStreamEvent{Event: undo})
	})
}

func (m *Manual) latest(sessionID ids.ID) preview {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, p := range m.previews {
		if p.session == sessionID {
			return p
		}
	}
	return preview{}
}

// Forget drops a session's preview.
func (m *Manual) Forget(sessionID ids.ID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.previews = slices.DeleteFunc(m.previews, func(p preview) bool { return p.session == sessionID })
}

package run

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/budget"
	"github.com/palyra/palyra/pkg/compact"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/history"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/journal"
	"github.com/palyra/palyra/pkg/model"
	"github.com/palyra/palyra/pkg/session"
	"github.com/palyra/palyra/pkg/store"
)

// summarizer returns compact.Options.Ask for a route: it checks the budget
// before each attempt and pays after. A replay file has no summaries in it.
func (m *Manager) summarizer(route *model.Route, check func() error, pay func(model.Usage) error) func(context.Context, model.Request) (string, error) {
	if route == nil || strings.HasPrefix(route.Name(), "replay/") {
		return nil
	}
	return func(ctx context.Context, request model.Request) (string, error) {
		if err := check(); err != nil {
			return "", err
		}
		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		payWasted := func(spent model.Usage) error {
			if spent.Input+spent.Output == 0 {
				return nil
			}
			return errors.Join(pay(spent), check())
		}
		response, err := route.Generate(ctx, request, func(e model.Event) {
			if err := payWasted(e.Spent); err != nil {
				stop(err)
			}
		})
		if failure, ok := errors.AsType[*model.Error](err); ok {
			return "", errors.Join(err, payWasted(failure.Spent))
		} else if err != nil {
			return "", err
		}
		return m.clean(history.Text(history.EncodeMessage(response.Message, response.Stop))), pay(response.Usage)
	}
}

// compact shortens the conversation in mid-run, and reports whether that freed anything.
func (l *loop) compact(ctx context.Context, window int) (bool, error) {
	if err := l.refresh(); err != nil {
		return false, err
	}
	ask := l.m.summarizer(l.route, func() error { return l.m.checkBudget(ctx, l.row) }, func(u model.Usage) error {
		l.charge(l.report(u), false)
		return l.record.Commit(store.Lazy)
	})
	c, err := compact.Plan(ctx, l.view, compact.Options{Window: window, Automatic: true, Ask: ask})
	if errors.Is(err, fault.ErrState) || err == nil && c.TokensAfter >= c.TokensBefore {
		return false, nil
	} else if err != nil {
		return false, err
	}
	l.contextTokens = 0
	l.record.Add(&v1.RunStreamEvent{Event: &v1.RunStreamEvent_Compaction{Compaction: c}})
	return true, l.reload(ctx)
}

// previews are the latest compactions that wait to be applied, one a session.
type previews struct {
	mu  sync.Mutex // guards all
	all []preview
}

type preview struct {
	id, session ids.ID
	head        uint64 // the journal's head when it was made
	compaction  *v1.Compaction
}

const maxPreviews = 32

func (p *previews) put(next preview) {
	p.drop(next.session)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.all = append(p.all[max(0, len(p.all)-maxPreviews+1):], next)
}

func (p *previews) get(session ids.ID) preview {
	p.mu.Lock()
	defer p.mu.Unlock()
	if at := slices.IndexFunc(p.all, func(o preview) bool { return o.session == session }); at >= 0 {
		return p.all[at]
	}
	return preview{}
}

func (p *previews) drop(session ids.ID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.all = slices.DeleteFunc(p.all, func(o preview) bool { return o.session == session })
}

// fallbackWindow stands in where no model can say what its window is.
const fallbackWindow = 32 << 10

// PreviewCompaction summarizes a session's older history, and leaves the journal alone.
func (m *Manager) PreviewCompaction(ctx context.Context, s *v1.Session, req *v1.PreviewCompactionRequest) (*v1.PreviewCompactionResponse, error) {
	id := ids.Of(s.Id)
	if err := Idle(s); err != nil {
		return nil, err
	}
	head, err := journal.Head(ctx, m.DB, id)
	if err != nil {
		return nil, err
	}
	view, err := m.History.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	options := compact.Options{Window: cmp.Or(int(s.ContextWindow), fallbackWindow), Instructions: m.clean(req.Instructions)}
	if a, err := m.Agents.Get(s.Agent); err == nil && !req.WithoutModel {
		m.splitKeys(req.Caller)
		name := s.Model
		if last, err := m.lastRun(id); err == nil {
			name = cmp.Or(name, last.stored.Request.Model)
		}
		route, _ := m.route(ctx, name, envOf(req.Caller), s.Workspace) // with none, the summary is an extract
		check := func() error {
			return budget.Check(ctx, m.DB, a.Key, budget.Spent{}, a.Budget, m.Settings.Get().Run.Budget)
		}
		options.Ask = m.summarizer(route, check, func(u model.Usage) error {
			return m.DB.Write(ctx, store.Lazy, func(tx *store.Tx) error {
				_, err := session.Update(tx, id, func(s *v1.Session) { s.Usage = session.AddUsage(s.Usage, usageOf(u)) })
				return errors.Join(err, budget.Record(tx, a.Key, usageOf(u)))
			})
		})
	}
	c, err := compact.Plan(ctx, view, options)
	if err != nil {
		return nil, err
	}
	p := preview{ids.New(), id, head, c}
	m.previews.put(p)
	return &v1.PreviewCompactionResponse{PreviewId: p.id.Proto(), Compaction: c}, nil
}

// ApplyCompaction commits a preview, or with no id the session's latest.
func (m *Manager) ApplyCompaction(ctx context.Context, session, id ids.ID) (*v1.Compaction, error) {
	p := m.previews.get(session)
	if p.id == "" || id != "" && id != p.id {
		return nil, fault.NotFound("there is no such preview to apply; run `palyra sessions compact preview %s` first", session)
	}
	err := m.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		if head, err := journal.Head(ctx, tx, session); err != nil || head != p.head {
			return cmp.Or(err, fault.State("the conversation has changed since the preview; preview it again"))
		}
		return m.Amend(tx, session, &v1.RunStreamEvent{Event: &v1.RunStreamEvent_Compaction{Compaction: p.compaction}})
	})
	if err == nil {
		m.previews.drop(session)
	}
	return p.compaction, err
}

// UndoCompaction undoes the compaction in force. What was said since stays.
func (m *Manager) UndoCompaction(ctx context.Context, session ids.ID) (*v1.Compaction, error) {
	view, err := m.History.Load(ctx, session)
	if err != nil {
		return nil, err
	}
	if view.Summary == nil {
		return nil, fault.State("the conversation is not compacted, so there is nothing to undo")
	}
	undo := &v1.RunStreamEvent{Event: &v1.RunStreamEvent_CompactionUndo{CompactionUndo: &v1.CompactionUndo{Cursor: view.Summary.Cursor}}}
	return view.Summary.GetCompaction(), m.DB.Write(ctx, store.Synced, func(tx *store.Tx) error { return m.Amend(tx, session, undo) })
}

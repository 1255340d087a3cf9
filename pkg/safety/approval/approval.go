// Package approval keeps the questions that runs put to people, their answers,
// and the grants saved from those answers.
package approval

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/store"
)

// ErrSettled is the error for an answer that came too late.
var ErrSettled = errors.New("the approval needs no answer")

// Store holds approvals and grants.
type Store struct {
	db *store.DB

	mu       sync.Mutex // guards watchers
	watchers map[chan *v1.ApprovalRecord]struct{}
}

// New returns the approvals in db.
func New(db *store.DB) *Store {
	return &Store{db: db, watchers: map[chan *v1.ApprovalRecord]struct{}{}}
}

// Save stores a record, which must not change afterwards, and tells watchers.
func (s *Store) Save(tx *store.Tx, a *v1.ApprovalRecord) error {
	record, err := proto.Marshal(a)
	if err != nil {
		return err
	}
	tx.OnCommit(func() { s.publish(a) })
	_, err = tx.Exec("INSERT OR REPLACE INTO approvals VALUES (?, ?, ?, ?, ?, ?)",
		ids.Of(a.Id), ids.Of(a.SessionId), ids.Of(a.RunId), a.Principal, a.State, record)
	return err
}

func get(ctx context.Context, q store.Querier, caller access.Caller, id ids.ID) (*v1.ApprovalRecord, error) {
	a, err := store.Record[v1.ApprovalRecord](q.QueryRow(ctx, "SELECT record FROM approvals WHERE id = ?", id))
	if errors.Is(err, sql.ErrNoRows) || err == nil && !caller.Sees(a.Principal) {
		return nil, fault.NotFound("there is no approval %q; `palyra approvals list` shows them", id)
	}
	return a, err
}

// Answer settles a pending approval. Transactions run one at a time, so the
// first answer wins.
func (s *Store) Answer(tx *store.Tx, caller access.Caller, answer *v1.ToolApprovalResponse) (*v1.ApprovalRecord, error) {
	a, err := get(context.Background(), tx, caller, ids.Of(answer.ApprovalId))
	refused := a.GetUnattended() && a.State == v1.ApprovalState_APPROVAL_STATE_DENIED
	switch {
	case err != nil:
		return nil, err
	case answer.Allow && a.Request.GetQuestion() == nil && !caller.Has(v1.Right_RIGHT_APPROVE):
		return nil, fault.Denied("this token may deny a call but not allow one; a person can run `palyra approvals allow %s`", ids.Of(a.Id))
	case a.State == v1.ApprovalState_APPROVAL_STATE_CANCELLED:
		return nil, fault.State("%w: its run has ended", ErrSettled)
	case refused && (!answer.Allow || !outlastsSession(answer.Scope)):
		return nil, fault.State("%w: it was refused, as its run was unattended; --scope always or --for grants it to later runs", ErrSettled)
	case a.State != v1.ApprovalState_APPROVAL_STATE_PENDING && !refused:
		return nil, fault.State("%w: it was already %s by %s", ErrSettled, strings.ToLower(strings.TrimPrefix(a.State.String(), "APPROVAL_STATE_")), a.DecidedBy)
	case len(answer.Reason) > MaxReasonBytes:
		return nil, fault.Limit("the reason is longer than %d bytes (approval.MaxReasonBytes); shorten it", MaxReasonBytes)
	case len(answer.Answer) > MaxAnswerBytes:
		return nil, fault.Limit("the answer is longer than %d bytes (approval.MaxAnswerBytes); shorten it", MaxAnswerBytes)
	case answer.Answer != "" && a.Request.GetQuestion() == nil:
		return nil, fault.Invalid("this approval is about a call, and takes no answer in words; allow it or deny it")
	}
	a.State, a.Response, a.DecidedBy, a.DecideTime = v1.ApprovalState_APPROVAL_STATE_DENIED, answer, caller.Principal, timestamppb.Now()
	if answer.Allow {
		a.State = v1.ApprovalState_APPROVAL_STATE_ALLOWED
	}
	return a, s.Save(tx, a)
}

func outlastsSession(scope v1.GrantScope) bool {
	return scope == v1.GrantScope_GRANT_SCOPE_WORKSPACE || scope == v1.GrantScope_GRANT_SCOPE_TIMED
}

// Cancel closes an approval whose run is ending. It returns nil if the approval
// was not pending.
func (s *Store) Cancel(tx *store.Tx, id ids.ID) (*v1.ApprovalRecord, error) {
	a, err := Find(tx, id)
	if errors.Is(err, fault.ErrNotFound) || err == nil && a.State != v1.ApprovalState_APPROVAL_STATE_PENDING {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	a.State, a.DecideTime = v1.ApprovalState_APPROVAL_STATE_CANCELLED, timestamppb.Now()
	return a, s.Save(tx, a)
}

// List returns a page of the approvals that the caller in ctx may see, newest first.
func (s *Store) List(ctx context.Context, req *v1.ListApprovalsRequest, session ids.ID) ([]*v1.ApprovalRecord, string, error) {
	before, err := page.After(req)
	if err != nil {
		return nil, "", err
	}
	size := page.Size(req.PageSize)
	all, err := store.All(ctx, s.db, store.Record[v1.ApprovalRecord], `SELECT record FROM approvals
		WHERE (?1 = '' OR id < ?1) AND (?2 = '' OR principal = ?2) AND (?3 = 0 OR state = ?3) AND (?4 = '' OR session = ?4)
		ORDER BY id DESC LIMIT ?5`, before, access.From(ctx).Only(), req.State, session, size+1)
	all, next := page.Cut(all, size, func(a *v1.ApprovalRecord) string { return string(ids.Of(a.Id)) })
	return all, next, err
}

// Each calls send with every approval in a state, or in any if that is
// unspecified, that the caller in ctx may see, oldest first.
func (s *Store) Each(ctx context.Context, state v1.ApprovalState, send func(*v1.ApprovalRecord) error) error {
	for after := ids.ID(""); ; {
		all, err := store.All(ctx, s.db, store.Record[v1.ApprovalRecord], `SELECT record FROM approvals
			WHERE id > ?1 AND (?2 = '' OR principal = ?2) AND (?3 = 0 OR state = ?3) ORDER BY id LIMIT 100`, after, access.From(ctx).Only(), state)
		if err != nil || len(all) == 0 {
			return err
		}
		for _, a := range all {
			if err := send(a); err != nil {
				return err
			}
			after = ids.Of(a.Id)
		}
	}
}

// Watch calls send with the pending approvals, and then with each that is asked
// or settled, until ctx ends. One asked just as the watch begins may come twice.
func (s *Store) Watch(ctx context.Context, send func(*v1.ApprovalRecord) error) error {
	changes := make(chan *v1.ApprovalRecord, MaxWatchBacklog)
	s.mu.Lock()
	s.watchers[changes] = struct{}{}
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.watchers, changes)
	}()
	err := s.Each(ctx, v1.ApprovalState_APPROVAL_STATE_PENDING, send)
	for err == nil {
		select {
		case a, open := <-changes:
			if !open {
				return fault.Busy("the watch fell more than %d approvals behind (approval.MaxWatchBacklog); start it again", MaxWatchBacklog)
			}
			if access.From(ctx).Sees(a.Principal) {
				err = send(a)
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return err
}

func (s *Store) publish(a *v1.ApprovalRecord) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for changes := range s.watchers {
		select {
		case changes <- a:
		default:
			delete(s.watchers, changes)
			close(changes)
		}
	}
}

// Get returns an approval that caller may see.
func (s *Store) Get(ctx context.Context, caller access.Caller, id ids.ID) (*v1.ApprovalRecord, error) {
	return get(ctx, s.db, caller, id)
}

// Find returns an approval, whoever it belongs to.
func Find(q store.Querier, id ids.ID) (*v1.ApprovalRecord, error) {
	return get(context.Background(), q, access.Owner(), id)
}

package cron

import (
	"context"
	"errors"
	"fmt"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/store"
)

// A routine runs with the rights and the folders of the token that made it, and no longer than that lasts.

func tokenEnded(r *v1.Routine) string {
	return fmt.Sprintf("its token was revoked or has ended; `palyra cron resume %s` goes on without it", r.Id.Ulid)
}

// PauseFor pauses the routines of a token that was revoked, and returns how many.
// A routine that names no token may be from before routines did, so its principal's tokens all count.
func (s *Scheduler) PauseFor(ctx context.Context, t *v1.Token) (count int32, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.cfg.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		all, err := readRoutines(ctx, tx, "principal = ? AND due IS NOT NULL", t.Principal)
		if err != nil {
			return err
		}
		for _, r := range all {
			unnamed := r.TokenId == nil && r.Principal != access.OwnerPrincipal
			if !unnamed && ids.Of(r.TokenId) != ids.Of(t.Id) {
				continue
			}
			count++
			if err := errors.Join(s.halt(ctx, tx, r, tokenEnded(r)), saveRoutine(tx, r)); err != nil {
				return err
			}
		}
		return nil
	})
	return count, err
}

// startAsToken is start, within the folders of r's token. If that has ended, it pauses r instead.
func (s *Scheduler) startAsToken(ctx context.Context, r *v1.Routine, sl *slot, now time.Time) error {
	if r.TokenId == nil {
		return s.start(as(ctx, r), r, sl, now)
	}
	caller, err := s.cfg.Token(ctx, ids.Of(r.TokenId))
	if errors.Is(err, fault.ErrDenied) {
		sl.RunId = nil
		pause(r, tokenEnded(r))
		return s.settle(ctx, r, sl, aborted, r.PauseReason, now)
	} else if err != nil {
		return err
	}
	caller.Rights = r.Rights
	return s.start(access.With(ctx, caller), r, sl, now)
}

// adopt has a routine whose token has ended go on under the caller's. An admin who is not its owner lends it none.
func (s *Scheduler) adopt(ctx context.Context, r *v1.Routine) error {
	if r.TokenId == nil {
		return nil
	}
	if _, err := s.cfg.Token(ctx, ids.Of(r.TokenId)); !errors.Is(err, fault.ErrDenied) {
		return err
	}
	if r.Principal != access.From(ctx).Principal {
		r.TokenId = nil
		return nil
	}
	return s.check(ctx, r)
}

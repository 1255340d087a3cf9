package undo

import (
	"context"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
)

// The labels of the checkpoints that a rollback leaves behind.
const (
	beforeRollback = "before a rollback"
	beforeRedo     = "before a redo"
)

func labelOf(req *v1.RollbackRequest) string {
	if req.Redo {
		return beforeRedo
	}
	return beforeRollback
}

// lastUndone returns the checkpoint before the latest rollback that no redo has taken back. A new turn ends the chance.
func (u Service) lastUndone(ctx context.Context, s *v1.Session) (*v1.Checkpoint, error) {
	all, err := u.List(ctx, s)
	if err != nil {
		return nil, err
	}
	redone := 0
	for _, c := range all {
		switch {
		case c.RunId != nil:
			return nil, errNothingUndone
		case !c.Automatic:
		case c.Label == beforeRedo:
			redone++
		case c.Label == beforeRollback && redone == 0:
			return c, nil
		case c.Label == beforeRollback:
			redone--
		}
	}
	return nil, errNothingUndone
}

var errNothingUndone = fault.State("nothing has been undone since the last prompt, so there is nothing to redo; a rollback can return to any checkpoint")

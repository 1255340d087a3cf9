package run

import (
	"context"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/history"
)

// Routine is what a routine adds to a run that it starts. No request can say it.
type Routine struct {
	ID ids.ID
	// Context goes before the prompt, for the model.
	Context string
}

type routineKey struct{}

// ForRoutine returns a context in which Start starts a routine's run.
func ForRoutine(ctx context.Context, r Routine) context.Context {
	return context.WithValue(ctx, routineKey{}, r)
}

// originContext tells the model of a run that no terminal shows where its answer goes.
func originContext(ctx context.Context, r *record) string {
	if r.Channel != v1.Channel_CHANNEL_CHAT {
		return RoutineOf(ctx).Context
	}
	return history.Note("Sent at " + time.Now().Format("15:04 MST") + " from a chat app, which keeps only your last message.")
}

// RoutineOf returns what ForRoutine put in ctx, or the zero Routine.
func RoutineOf(ctx context.Context) Routine {
	r, _ := ctx.Value(routineKey{}).(Routine)
	return r
}

package gate

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/tool"
)

func TestACommandIsHeldForItsAnswerOnlySoLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := &Gate{Config: func() *config.Config { return new(config.Config) }, Redactor: redact.New()}
		f := newFlight(t.Context())
		a := &admitted{call: call{Call: pending("shell", nil)}, Action: new(tool.Action), flight: f}
		allowed := make(chan bool)
		go func() { allowed <- f.ask(f.ctx, "big cannot be kept") }()
		if g.await(t.Context(), &Scope{Env: tool.Env{Roots: []string{"/work"}}}, a) == nil {
			t.Fatal("no question came")
		}
		time.Sleep(MaxHold - time.Second)
		if f.ctx.Err() != nil || f.heldFor() != MaxHold-time.Second {
			t.Errorf("after %v of waiting: %v", f.heldFor(), f.ctx.Err())
		}
		if <-allowed || !errors.Is(context.Cause(f.ctx), errUnanswered) {
			t.Errorf("the call ended with %v", context.Cause(f.ctx))
		}
	})
}

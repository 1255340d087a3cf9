package hook

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/store/config"
)

func TestAHookWithoutATimeoutGetsTheDefault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := config.Hook{Event: config.BeforeTool, Command: "true"}
		r := setUp(t, h)
		for wait, want := range map[time.Duration]string{DefaultTimeout - 1: "", DefaultTimeout + 1: "did not finish within its timeout of 10s"} {
			// A real process stops the fake clock, so the time passes as its environment is read.
			sleep := sync.OnceFunc(func() { time.Sleep(wait) })
			r.c.Getenv = func(string) string { sleep(); return "" }
			if got := r.run(t.Context(), h, new(v1.HookEvent)).Error; got != want {
				t.Errorf("after %v: got %q", wait, got)
			}
		}
	})
}

package sidecar

import (
	"net/http"
	"os"
	"os/exec"
	"testing"
	"testing/synctest"
	"time"

	"github.com/palyra/palyra/pkg/base/tether"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/tool/browser"
)

// health is a browserd that has no sessions, or that hangs.
type health struct {
	hung bool
	done chan struct{}
}

func (h health) Close() error { close(h.done); return nil }

func (h health) RoundTrip(r *http.Request) (*http.Response, error) {
	if h.hung {
		<-r.Context().Done()
		close(h.done)
		return nil, r.Context().Err()
	}
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/proto"}}, Body: http.NoBody}, nil
}

// Pitfall 20.
func TestAHungOrIdleBrowserdEndsWithNothingConfigured(t *testing.T) {
	ended, err := tether.Spawn(exec.Command(os.Args[0], "-test.list=none"))
	if err != nil {
		t.Fatal(err)
	}
	<-ended.Done
	for hung, want := range map[bool]time.Duration{true: checkEvery + browser.DefaultHangTimeout, false: browser.DefaultIdleTimeout} {
		synctest.Test(t, func(t *testing.T) {
			s := &Sidecar{Settings: func() config.Browser { return config.Browser{} }, used: time.Now()}
			h := health{hung, make(chan struct{})}
			p := &process{Process: new(*ended), url: "http://a.test", stdin: h}
			p.Done = h.done
			p.transport.RegisterProtocol("http", h)
			if s.watch(p); time.Since(s.used) != want || !p.ending.Load() {
				t.Errorf("hung is %v, and it ended after %v; want %v", hung, time.Since(s.used), want)
			}
		})
	}
}

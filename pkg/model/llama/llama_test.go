package llama

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAServerThatNeverLoadsIsStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := &Server{ready: make(chan struct{})}, time.Now()
		s.life, s.kill = context.WithCancel(t.Context())
		go s.load(func(context.Context) bool { return false })
		err := s.Ready(t.Context())
		if took := time.Since(began); !strings.Contains(fmt.Sprint(err), "local.start_timeout") || took != DefaultStartTimeout || s.life.Err() == nil {
			t.Errorf("got %v after %v with life %v, want it stopped at the timeout", err, took, s.life.Err())
		}
	})
}

func FuzzName(f *testing.F) {
	f.Add("o/r:Q8_0")
	f.Add("o/r/../../../x.gguf")
	f.Fuzz(func(t *testing.T, s string) {
		if n, ok := ParseName(s); ok && !strings.HasPrefix(n.File("/models"), "/models/"+n.Repo+"/") {
			t.Errorf("%q would be stored at %s", s, n.File("/models"))
		}
	})
}

package rpcline

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestABridgeWaitsOnlySoLongForItsLastAnswers(t *testing.T) {
	for work, want := range map[time.Duration]time.Duration{ClosingGrace - 1: ClosingGrace - 1, ClosingGrace + 1: ClosingGrace} {
		synctest.Test(t, func(t *testing.T) {
			s, began := New(io.Discard), time.Now()
			go func() { _, _ = io.ReadAll(s) }()
			defer time.AfterFunc(work, func() { _, _ = s.Write([]byte(`{"id":1,"result":{}}`)) }).Stop()
			if s.Pump(t.Context(), strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"m"}`)); time.Since(began) != want {
				t.Errorf("with %v of work, it waited %v", work, time.Since(began))
			}
		})
	}
}

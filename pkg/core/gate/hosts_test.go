package gate

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAJobsQuestionWaitsForACallOnlySoLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := &hostJudge{gate: &Gate{Network: new(Network)}, flight: newFlight(t.Context())}
		close(j.flight.done)
		began := time.Now()
		_, err := j.hand(t.Context(), new(ask))
		if err == nil || !strings.Contains(err.Error(), "gate.MaxJobWait") || time.Since(began) != MaxJobWait {
			t.Errorf("after %v: %v", time.Since(began), err)
		}
	})
}

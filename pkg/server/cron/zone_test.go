package cron

import (
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/schedule"
)

// Pitfall 25.
func TestARoutineKeepsTheZoneThatItWasMadeIn(t *testing.T) {
	t.Setenv("TZ", "Europe/Prague")
	w := newWorld(t, runDone)
	must(w.Create(w.ctx, &v1.Routine{Name: "r", Prompt: "go", Schedule: &v1.Schedule{Cron: "0 9 * * *"}}))
	t.Setenv("TZ", "Asia/Tokyo")
	w.pass(200 * 24 * time.Hour)
	if r := must(w.Get(w.ctx, "r")); r.Schedule.TimeZone != "Europe/Prague" || r.NextTime.AsTime().In(must(time.LoadLocation("Europe/Prague"))).Hour() != 9 {
		t.Errorf("after the machine moved, and the clocks changed: %v", r)
	}
}

// Pitfall 25.
func TestAnIntervalIsElapsedTimeWhenTheClocksChange(t *testing.T) {
	from := time.Date(2026, 3, 28, 8, 0, 0, 0, time.UTC) // 09:00 in Prague, on the last day of winter time
	next := must(schedule.Preview(&v1.Schedule{Every: durationpb.New(24 * time.Hour), TimeZone: "Europe/Prague"}, from, 1))[0]
	if got := next.Format(time.RFC3339); got != "2026-03-29T10:00:00+02:00" {
		t.Errorf("got %s", got)
	}
}

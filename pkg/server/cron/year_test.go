package cron

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
)

// slotsOfYear is a second opinion that shares nothing with package schedule: it
// watches the zone's clock, and fires when that first passes a time on a Sunday.
func slotsOfYear(zone *time.Location, hour, minute int, from, to time.Time) (slots []time.Time) {
	fired := -1
	for t := from.Truncate(time.Hour); !t.After(to); t = t.Add(15 * time.Minute) {
		if c := t.In(zone); c.Weekday() == time.Sunday && c.Hour()*60+c.Minute() >= hour*60+minute && c.YearDay() != fired {
			fired, slots = c.YearDay(), append(slots, t)
		}
	}
	return slots
}

// Pitfall 24.
// Pitfall 25.
func TestAYearWithRestartsFiresEachSlotOnce(t *testing.T) {
	t.Parallel()
	// Sundays, at times that these zones skip or repeat.
	routines := []struct {
		zone, cron   string
		hour, minute int
	}{
		{"America/New_York", "30 1 * * 7", 1, 30}, {"America/Los_Angeles", "30 2 * * sun", 2, 30}, {"Europe/Prague", "30 2 * * 0", 2, 30},
		{"Australia/Lord_Howe", "15 2 * * 0", 2, 15}, {"America/Santiago", "@weekly", 0, 0}, {"Asia/Kathmandu", "0 9 * * 0", 9, 0},
	}
	w, random := newWorld(t, v1.RunState_RUN_STATE_DONE), rand.New(rand.NewPCG(7, 7))
	for _, r := range routines {
		must(w.Create(w.ctx, &v1.Routine{Name: r.zone, Prompt: r.zone, Schedule: &v1.Schedule{Cron: r.cron, TimeZone: r.zone}}))
	}
	start, crashes := w.now, 0
	for end := start.AddDate(1, 0, 0); w.now.Before(end); {
		w.now = w.pass(0)
		switch random.IntN(8) {
		case 0: // killed while starting a run
			w.crash = true
			if _, err := w.step(w.ctx); err != nil {
				crashes++
			}
			w.crash, w.Scheduler = false, New(w.cfg)
		case 1: // off or asleep for hours
			w.now, w.Scheduler = w.now.Add(time.Duration(random.IntN(48))*time.Hour), New(w.cfg)
		case 2: // the clock is set back
			w.pass(0)
			w.pass(-3 * time.Hour)
			w.pass(3 * time.Hour)
		}
	}
	w.pass(0)
	started := map[string]int{}
	for _, req := range w.requests {
		started[req.Message.Text]++
	}
	for _, r := range routines {
		var got []time.Time
		for _, run := range slices.Backward(w.history(r.zone)) {
			if run.Outcome == done {
				got = append(got, run.SlotTime.AsTime())
			}
		}
		want := slotsOfYear(must(time.LoadLocation(r.zone)), r.hour, r.minute, start, w.now)
		if !slices.EqualFunc(got, want, time.Time.Equal) || started[r.zone] != len(want) || len(want) < 52 || crashes == 0 {
			t.Errorf("%s: %d runs and %d crashes, for the slots %v, want %v", r.zone, started[r.zone], crashes, got, want)
		}
	}
}

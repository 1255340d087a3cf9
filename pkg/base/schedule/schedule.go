// Package schedule says when a routine is due. It needs no daemon, and carries
// its own zone data for machines that have none.
package schedule

import (
	"cmp"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
)

// Schedule is a checked v1.Schedule.
type Schedule struct {
	// Zone is the zone of the times that Next returns.
	Zone  *time.Location
	cron  *expression
	every time.Duration
	at    time.Time
}

// Parse checks a schedule. An empty zone is this machine's. Times are whole
// milliseconds, as slots are stored.
func Parse(s *v1.Schedule) (*Schedule, error) {
	zone, err := LoadZone(s.GetTimeZone())
	if err != nil {
		return nil, err
	}
	parsed := &Schedule{Zone: zone}
	switch hasCron, hasEvery, hasAt := s.GetCron() != "", s.GetEvery() != nil, s.GetAt() != nil; {
	case hasCron && !hasEvery && !hasAt:
		parsed.cron, err = parseExpression(s.Cron)
	case hasEvery && !hasCron && !hasAt:
		if parsed.every = s.Every.AsDuration().Truncate(time.Millisecond); parsed.every < MinInterval || parsed.every > MaxInterval {
			err = fault.Limit("the interval %s is not between %s (schedule.MinInterval) and ten years (schedule.MaxInterval)", parsed.every, MinInterval)
		}
	case hasAt && !hasCron && !hasEvery:
		if parsed.at = s.At.AsTime().Truncate(time.Millisecond); !s.At.IsValid() {
			err = fault.Invalid("the time to run at is out of range")
		}
	default:
		err = fault.Invalid("say when in exactly one way: a cron expression, an interval (every) or one time (at)")
	}
	return parsed, err
}

// Next returns the first time after t, or the zero time if there is none. An
// interval counts from t.
func (s *Schedule) Next(t time.Time) time.Time {
	switch {
	case s.cron != nil:
		return s.nextOnClock(t)
	case s.every > 0:
		return t.Add(s.every).In(s.Zone)
	case s.at.After(t):
		return s.at.In(s.Zone)
	}
	return time.Time{}
}

// Through takes a slot that is due, and returns the last one up to now, and
// how many there are from the one to the other.
func (s *Schedule) Through(first, now time.Time) (last time.Time, count int64) {
	if s.every > 0 {
		steps := now.Sub(first) / s.every
		return first.Add(steps * s.every), int64(steps) + 1
	}
	for next := first; !next.IsZero() && !next.After(now); next = s.Next(next) {
		last = next
		count++
	}
	return last, count
}

// Preview returns the next count times after from, or five if count is zero.
func Preview(s *v1.Schedule, from time.Time, count int) ([]time.Time, error) {
	if count < 0 || count > MaxPreview {
		return nil, fault.Limit("the count %d is not between 1 and %d (schedule.MaxPreview)", count, MaxPreview)
	}
	parsed, err := Parse(s)
	if err != nil {
		return nil, err
	}
	var times []time.Time
	for t := parsed.Next(from); !t.IsZero() && len(times) < cmp.Or(count, 5); t = parsed.Next(t) {
		times = append(times, t)
	}
	return times, nil
}

// nextOnClock works on readings of the zone's clock, held as times in UTC.
// Each reading has one instant, and later readings never have earlier ones, so
// a repeated hour fires once and the readings in a gap fire together.
func (s *Schedule) nextOnClock(t time.Time) time.Time {
	_, offset := t.In(s.Zone).Zone()
	reading := t.UTC().Add(time.Duration(offset) * time.Second)
	for {
		if reading = s.cron.next(reading); reading.IsZero() {
			return reading
		}
		if instant := firstInstant(reading, s.Zone); instant.After(t) {
			return instant
		}
	}
}

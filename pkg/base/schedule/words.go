package schedule

import (
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
)

// Words is a schedule as a person or a model writes it.
type Words struct{ Cron, Every, At, Zone string }

// Read returns the schedule that w stands for, with its zone named.
func (w Words) Read(now time.Time) (*v1.Schedule, error) {
	zone, err := LoadZone(w.Zone)
	if err != nil {
		return nil, err
	}
	s := &v1.Schedule{Cron: strings.TrimSpace(w.Cron), TimeZone: zone.String()}
	if w.Every != "" {
		every, err := ParseDuration(w.Every)
		if err != nil {
			return nil, err
		}
		s.Every = durationpb.New(every)
	}
	if w.At != "" {
		at, err := ParseTime(withDate(w.At, now.In(zone)), zone, now)
		if err != nil {
			return nil, err
		}
		s.At = timestamppb.New(at)
	}
	_, err = Parse(s)
	return s, err
}

// withDate completes a time of day, such as 17:00 or 5pm, with the date on which it next comes. It returns anything else as it is.
func withDate(s string, now time.Time) string {
	for _, layout := range []string{"15:04", "3:04PM", "3PM"} {
		clock, err := time.Parse(layout, strings.ToUpper(strings.ReplaceAll(s, " ", "")))
		if err != nil {
			continue
		}
		day := time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), 0, 0, time.UTC)
		if clock.Hour()*60+clock.Minute() <= now.Hour()*60+now.Minute() {
			day = day.AddDate(0, 0, 1)
		}
		return day.Format("2006-01-02 15:04")
	}
	return s
}

// ParseDuration is time.ParseDuration, with days of 24 hours in front, as in 1d12h.
func ParseDuration(s string) (time.Duration, error) {
	var days uint64
	rest := strings.ToLower(strings.ReplaceAll(s, " ", ""))
	if count, after, found := strings.Cut(rest, "d"); found {
		if n, err := strconv.ParseUint(count, 10, 16); err == nil {
			days, rest = n, "0s"+after
		}
	}
	d, err := time.ParseDuration(rest)
	if d += time.Duration(days) * 24 * time.Hour; err != nil || d < 0 {
		return 0, fault.Invalid("%.50q is not a length of time such as 90s, 15m, 2h or 7d", s)
	}
	return d, nil
}

// ParseTime reads RFC 3339, a date with or without a time on zone's clock, or a delay from now.
func ParseTime(s string, zone *time.Location, now time.Time) (time.Time, error) {
	upper := strings.Replace(strings.ToUpper(strings.TrimSpace(s)), " ", "T", 1)
	if t, err := time.Parse(time.RFC3339, upper); err == nil {
		return t, nil
	}
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if reading, err := time.Parse(layout, upper); err == nil {
			return firstInstant(reading, zone), nil
		}
	}
	if delay, err := ParseDuration(s); err == nil {
		return now.Add(delay), nil
	}
	return time.Time{}, fault.Invalid(`%.50q is not a time that exists; write it as 2027-03-01T09:00:00Z, as "2027-03-01 09:00", or as a delay such as 2h`, s)
}

// Describe says a schedule in a few words.
func Describe(s *v1.Schedule) string {
	switch {
	case s.GetEvery() != nil:
		return "every " + Spell(s.Every.AsDuration())
	case s.GetAt() != nil:
		return "once, at " + Clock(s, s.At.AsTime())
	}
	return s.GetCron() + " " + s.GetTimeZone()
}

// Spell writes a length of time as people type it, without the zeros at its end.
func Spell(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

// Clock writes a time as it is in a schedule's zone.
func Clock(s *v1.Schedule, t time.Time) string {
	if zone, err := LoadZone(s.GetTimeZone()); err == nil {
		t = t.In(zone)
	}
	return t.Format(time.RFC3339)
}

package schedule

import (
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
)

// Pitfall 25.
func TestTimesKeepToTheZonesClock(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ cron, zone, from, want string }{
		{"0 9 * * *", "europe/prague", "2026-03-28T00:00:00Z", "2026-03-28T09:00:00+01:00 2026-03-29T09:00:00+02:00"},
		{"30 2 * * *", "America/New_York", "2026-03-08T00:00:00Z", "2026-03-08T03:00:00-04:00 2026-03-09T02:30:00-04:00"},
		{"*/30 * * * *", "America/New_York", "2026-03-08T06:30:00Z", "2026-03-08T03:00:00-04:00 2026-03-08T03:30:00-04:00"},
		{"30 1 * * *", "America/New_York", "2026-11-01T00:00:00Z", "2026-11-01T01:30:00-04:00 2026-11-02T01:30:00-05:00"},
		{"30 1 * * *", "America/New_York", "2026-11-01T01:10:00-05:00", "2026-11-02T01:30:00-05:00"},
		{"15 2 * * *", "Australia/Lord_Howe", "2026-10-03T00:00:00Z", "2026-10-04T02:30:00+11:00"},
		{"0 12 * * *", "Pacific/Apia", "2011-12-29T23:00:00Z", "2011-12-31T00:00:00+14:00 2011-12-31T12:00:00+14:00"},
		{"@DAILY", "Europe/Prague", "2040-12-30T12:00:00Z", "2040-12-31T00:00:00+01:00 2041-01-01T00:00:00+01:00 2041-01-02T00:00:00+01:00"},
		{"0 0 * * 7", "utc", "2026-01-01T00:00:00Z", "2026-01-04T00:00:00Z"},
		{" 0\t0 * FEB Sat-Sun ", "UTC", "2026-01-01T00:00:00Z", "2026-02-01T00:00:00Z 2026-02-07T00:00:00Z"},
		{"0 0 * september Monday,tues", "UTC", "2026-01-01T00:00:00Z", "2026-09-01T00:00:00Z 2026-09-07T00:00:00Z"},
		{"0 0 * * 5/2", "UTC", "2026-01-01T00:00:00Z", "2026-01-02T00:00:00Z 2026-01-04T00:00:00Z 2026-01-09T00:00:00Z"},
		{"0 0 13 * fri", "UTC", "2026-01-08T00:00:00Z", "2026-01-09T00:00:00Z 2026-01-13T00:00:00Z"},
		{"0 0 */2 * fri", "UTC", "2026-01-01T00:00:00Z", "2026-01-09T00:00:00Z 2026-01-23T00:00:00Z"},
		{"5,10-20/10 0 29 2 *", "UTC", "2096-02-29T00:05:00Z", "2096-02-29T00:10:00Z 2096-02-29T00:20:00Z 2104-02-29T00:05:00Z"},
	} {
		from, _ := time.Parse(time.RFC3339, c.from)
		times, err := Preview(&v1.Schedule{Cron: c.cron, TimeZone: c.zone}, from, len(strings.Fields(c.want)))
		var got []string
		for _, t := range times {
			got = append(got, t.Format(time.RFC3339))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%q in %s: got %v, %v, want %s", c.cron, c.zone, got, err, c.want)
		}
	}
}

func TestBadSchedulesAreRefusedWithTheReason(t *testing.T) {
	t.Parallel()
	for want, s := range map[string]*v1.Schedule{
		"never comes": {Cron: "0 0 30 2 *"}, "needs 5": {Cron: "* * * * * *"}, `minute "60"`: {Cron: "60 * * * *"},
		"step": {Cron: "*/0 * * * *"}, "backwards": {Cron: "* 5-2 * * *"}, "@hourly": {Cron: "@reboot"}, `week "8"`: {Cron: "* * * * 8"},
		`step "90"`: {Cron: "*/90 * * * *"}, `"*-5" is not`: {Cron: "*-5 * * * *"}, `"," is not`: {Cron: ", * * * *"}, `"tz=utc"`: {Cron: "TZ=UTC * * * *"},
		"IANA": {Cron: "@daily", TimeZone: "Mars/Base"}, "exactly one": {Cron: "@daily", Every: durationpb.New(time.Hour)},
		"MinInterval": {Every: durationpb.New(MinInterval - 1)}, "MaxInterval": {Every: durationpb.New(MaxInterval + time.Millisecond)},
	} {
		if _, err := Parse(s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", s, err, want)
		}
	}
	if _, err := Preview(&v1.Schedule{Cron: "@daily"}, time.Now(), MaxPreview+1); err == nil || !strings.Contains(err.Error(), "MaxPreview") {
		t.Errorf("got %v, want the limit", err)
	}
}

func FuzzExpression(f *testing.F) {
	f.Add("*/5 1-3,7 * jan mon-fri", uint32(1772950000))
	f.Add("@weekly", uint32(0))
	f.Add("30 2 13 * fri-sun", uint32(1772950000))
	f.Fuzz(func(t *testing.T, line string, seconds uint32) {
		from := time.Unix(int64(seconds), 0).UTC()
		s, err := Parse(&v1.Schedule{Cron: line, TimeZone: "America/New_York"})
		if err != nil {
			return
		}
		if !s.Next(from).After(from) {
			t.Errorf("%q has no time after %s", line, from)
		}
		// The search skips whole days and hours. It must agree with one that skips nothing.
		e, _ := parseExpression(line)
		next := e.next(from)
		matches := func(at time.Time) bool {
			return e.matchesDay(at) && e.hours.has(at.Hour()) && e.minutes.has(at.Minute())
		}
		for at := from.Truncate(time.Minute).Add(time.Minute); at.Before(next) && at.Sub(from) < 72*time.Hour; at = at.Add(time.Minute) {
			if matches(at) {
				t.Fatalf("%q skips %s", line, at)
			}
		}
		if !matches(next) {
			t.Errorf("%q does not match %s", line, next)
		}
	})
}

func FuzzTime(f *testing.F) {
	for _, seed := range []string{"1d12h", "2027-03-01 09:00", "2027-02-30", "2027-03-01t09:00:00z"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		now := time.Unix(0, 0)
		if d, err := ParseDuration(s); err == nil {
			if at, err := ParseTime(s, time.UTC, now); d < 0 || err != nil || at.Sub(now) != d {
				t.Errorf("%q is the delay %s, but the time %s, %v", s, d, at, err)
			}
		} else if _, err := (Words{At: s}).Read(now); err != nil && !strings.Contains(err.Error(), "time") {
			t.Errorf("%q: unclear error %v", s, err)
		}
	})
}

func TestATimeOfDayIsItsNextComingInTheZone(t *testing.T) {
	t.Parallel()
	now := time.Date(2026, 3, 28, 16, 0, 0, 0, time.UTC) // 17:00 in Prague, on the day before the clocks change
	for at, want := range map[string]string{
		"17:01": "2026-03-28T16:01:00Z", "5pm": "2026-03-29T15:00:00Z", "5:30 PM": "2026-03-28T16:30:00Z", "9:00": "2026-03-29T07:00:00Z", "12am": "2026-03-28T23:00:00Z",
	} {
		s, err := Words{At: at, Zone: "Europe/Prague"}.Read(now)
		if got := s.GetAt().AsTime().Format(time.RFC3339); err != nil || got != want {
			t.Errorf("%s is %s, %v; want %s", at, got, err, want)
		}
	}
}

func TestAnIntervalIsSaidAsItIsTyped(t *testing.T) {
	t.Parallel()
	for _, typed := range []string{"30s", "10m", "1m30s", "1h", "1h30m", "10h0m10s"} {
		every, err := ParseDuration(typed)
		if got := Describe(&v1.Schedule{Every: durationpb.New(every)}); err != nil || got != "every "+typed {
			t.Errorf("%s is said as %q, with %v", typed, got, err)
		}
	}
}

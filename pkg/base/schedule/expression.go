package schedule

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/palyra/palyra/pkg/base/fault"
)

// expression is a line of a crontab.
type expression struct {
	minutes, hours, days, months, weekdays set
	// eitherDay is crontab's rule that a day of the month and a weekday are
	// alternatives, unless one of them starts with a star.
	eitherDay bool
}

func expand(word string) string {
	switch word {
	case "@yearly", "@annually":
		return "0 0 1 1 *"
	case "@monthly":
		return "0 0 1 * *"
	case "@weekly":
		return "0 0 * * 0"
	case "@daily", "@midnight":
		return "0 0 * * *"
	case "@hourly":
		return "0 * * * *"
	}
	return word
}

func parseExpression(line string) (*expression, error) {
	e, err := parseFields(strings.Fields(expand(strings.ToLower(strings.TrimSpace(line)))))
	if err != nil {
		return nil, fault.Invalid("the cron expression %.100q is wrong: %w", line, err)
	}
	if e.next(time.Unix(0, 0).UTC()).IsZero() {
		return nil, fault.Invalid("the cron expression %.100q never comes: none of its months has such a day", line)
	}
	return e, nil
}

func parseFields(parts []string) (_ *expression, err error) {
	if len(parts) > 0 && parts[0][0] == '@' {
		return nil, errors.New("the words are @hourly, @daily, @midnight, @weekly, @monthly, @yearly and @annually; for an interval use --every")
	}
	if len(parts) != 5 {
		return nil, fmt.Errorf(`it has %d fields and needs 5: minute, hour, day of month, month and day of week, as in "0 9 * * mon-fri"`, len(parts))
	}
	e := &expression{eitherDay: !strings.ContainsAny(parts[2][:1]+parts[4][:1], "*?")}
	for i, values := range []*set{&e.minutes, &e.hours, &e.days, &e.months, &e.weekdays} {
		*values, err = fields[i].parse(parts[i])
		if err != nil {
			return nil, err
		}
	}
	e.weekdays |= e.weekdays >> 7
	return e, nil
}

// next returns the first matching minute after t, in UTC, or the zero time.
//
// robfig/cron's own search is not used. It gives up after five years, and lets
// "*/2" as the day of the month be an alternative to the weekday, unlike crontab.
// In a time zone it also loses a time that daylight saving skips.
func (e *expression) next(t time.Time) time.Time {
	// A leap day on a given weekday can be forty years away.
	end := min(t.Year()+41, 9999)
	for t = t.Truncate(time.Minute).Add(time.Minute); t.Year() <= end; {
		switch {
		case !e.matchesDay(t):
			t = t.Truncate(24 * time.Hour).Add(24 * time.Hour)
		case !e.hours.has(t.Hour()):
			t = t.Truncate(time.Hour).Add(time.Hour)
		case !e.minutes.has(t.Minute()):
			t = t.Add(time.Minute)
		default:
			return t
		}
	}
	return time.Time{}
}

func (e *expression) matchesDay(t time.Time) bool {
	day, weekday := e.days.has(t.Day()), e.weekdays.has(int(t.Weekday()))
	return e.months.has(int(t.Month())) && (day && weekday || e.eitherDay && (day || weekday))
}

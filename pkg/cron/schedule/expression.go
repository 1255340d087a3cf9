package schedule

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/palyra/palyra/pkg/fault"
)

// expression is a line of a crontab.
type expression struct {
	minutes, hours, days, months, weekdays set
	// eitherDay is crontab's rule that a day of the month and a weekday are
	// alternatives, unless one of them starts with a star.
	eitherDay bool
}

type set uint64

func (s set) has(n int) bool { return s>>n&1 == 1 }

type field struct {
	name     string
	min, max int
	words    string // the names of its values, from min on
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
	fields := []field{
		{"minute", 0, 59, ""}, {"hour", 0, 23, ""}, {"day of month", 1, 31, ""},
		{"month", 1, 12, "january february march april may june july august september october november december"},
		{"day of week", 0, 7, "sunday monday tuesday wednesday thursday friday saturday"},
	}
	e := &expression{eitherDay: !strings.ContainsAny(parts[2][:1]+parts[4][:1], "*?")}
	for i, values := range []*set{&e.minutes, &e.hours, &e.days, &e.months, &e.weekdays} {
		for part := range strings.SplitSeq(parts[i], ",") {
			more, err := fields[i].parse(part)
			if err != nil {
				return nil, err
			}
			*values |= more
		}
	}
	e.weekdays |= e.weekdays >> 7
	return e, nil
}

// parse reads a star, a value or a range, with or without a step.
func (f field) parse(part string) (values set, err error) {
	span, stepText, hasStep := strings.Cut(part, "/")
	from, to, step := f.min, f.max, 1
	if hasStep {
		if step, err = strconv.Atoi(stepText); err != nil || step < 1 || step > f.max+1 {
			return 0, fmt.Errorf("the step %.20q of the %s is not from 1 to %d", stepText, f.name, f.max+1)
		}
	}
	if span != "*" && span != "?" {
		first, last, isRange := strings.Cut(span, "-")
		if from, err = f.value(first); err == nil && isRange {
			to, err = f.value(last)
		} else if !hasStep {
			to = from
		}
	}
	if f.max == 7 && to == 0 && from > 0 { // as in fri-sun
		to = 7
	}
	if err == nil && from > to {
		err = fmt.Errorf("the %s range %.20q runs backwards; write it as two, with a comma", f.name, span)
	}
	for n := from; n <= to && err == nil; n += step {
		values |= 1 << n
	}
	return values, err
}

func (f field) value(word string) (int, error) {
	if n, err := strconv.Atoi(word); err == nil && n >= f.min && n <= f.max {
		return n, nil
	}
	if i := slices.IndexFunc(strings.Fields(f.words), func(name string) bool { return len(word) >= 3 && strings.HasPrefix(name, word) }); i >= 0 {
		return f.min + i, nil
	}
	return 0, fmt.Errorf("the %s %.20q is not from %d to %d", f.name, word, f.min, f.max)
}

// next returns the first matching minute after t, in UTC, or the zero time.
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

package schedule

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/robfig/cron/v3"
)

// set has a bit for each value that a field allows.
type set uint64

func (s set) has(n int) bool { return s>>n&1 == 1 }

// field is one of the five in a line of a crontab.
//
// robfig/cron reads its lists, ranges and steps. It knows neither whole names
// such as "monday" nor 7 for Sunday, and takes "*/90" for every hour. So a
// field's words are checked and made numbers before the library sees them.
type field struct {
	name     string
	min, max int
	words    string // the names of its values, from min on
	// as is the field that the library takes it for.
	as cron.ParseOption
}

var fields = [5]field{
	{name: "minute", max: 59, as: cron.Minute},
	{name: "hour", max: 23, as: cron.Hour},
	{name: "day of month", min: 1, max: 31, as: cron.Dom},
	{name: "month", min: 1, max: 12, as: cron.Month,
		words: "january february march april may june july august september october november december"},
	{name: "day of week", max: 7, as: cron.Hour, // the library's week ends at 6
		words: "sunday monday tuesday wednesday thursday friday saturday"},
}

var (
	valueOrStep = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/?[^,/*?-]+`) })
	toSunday    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([1-7])-0`) })
	// slip is what the library would pass over: an empty entry, or a range from a star.
	slip = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|,)(,|$)|[*?]-`) })
)

func (f field) parse(text string) (set, error) {
	var problem error
	numbers := valueOrStep().ReplaceAllStringFunc(text, func(word string) string {
		number, err := f.number(word)
		problem = errors.Join(problem, err)
		return number
	})
	if problem != nil {
		return 0, problem
	}
	if f.max == 7 {
		numbers = toSunday().ReplaceAllString(numbers, "$1-7") // as in fri-sun
	}
	parsed, err := cron.NewParser(f.as).Parse(numbers)
	if err != nil || slip().MatchString(text) {
		return 0, fmt.Errorf("the %s %.40q is not a list of values and ranges, such as 1,3-5; "+
			"write a range that runs backwards as two", f.name, text)
	}
	spec := parsed.(*cron.SpecSchedule)
	values := map[cron.ParseOption]uint64{
		cron.Minute: spec.Minute, cron.Hour: spec.Hour, cron.Dom: spec.Dom, cron.Month: spec.Month,
	}[f.as]
	return set(values) & (1<<(f.max+1) - 1), nil
}

// number returns a value, or a step with its slash, in digits.
func (f field) number(word string) (string, error) {
	digits, isStep := strings.CutPrefix(word, "/")
	n, err := strconv.Atoi(digits)
	switch {
	case isStep && (err != nil || n < 1 || n > f.max+1):
		return "", fmt.Errorf("the step %.20q of the %s is not from 1 to %d", digits, f.name, f.max+1)
	case isStep:
		return word, nil
	case err == nil && n >= f.min && n <= f.max:
		return strconv.Itoa(n), nil
	}
	meant := func(name string) bool { return len(word) >= 3 && strings.HasPrefix(name, word) }
	if i := slices.IndexFunc(strings.Fields(f.words), meant); i >= 0 {
		return strconv.Itoa(f.min + i), nil
	}
	return "", fmt.Errorf("the %s %.20q is not from %d to %d", f.name, word, f.min, f.max)
}

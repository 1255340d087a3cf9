package config

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/palyra/palyra/pkg/base/schedule"
)

// Duration is a length of time, written as "90s" or "5m".
type Duration struct{ time.Duration }

// UnmarshalText parses a duration, which may not be negative.
func (d *Duration) UnmarshalText(text []byte) error {
	v, err := schedule.ParseDuration(string(text))
	if err != nil {
		return fmt.Errorf(`%q is not a length of time: write one like "90s", "5m" or "7d"`, text)
	}
	d.Duration = v
	return nil
}

// MarshalText writes the form that UnmarshalText reads.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// Or returns d, or fallback if d is not set.
func (d Duration) Or(fallback time.Duration) time.Duration {
	if d.Duration == 0 {
		return fallback
	}
	return d.Duration
}

// Off reports whether a switch, which is on unless it is set, was set to false.
func Off(on *bool) bool { return on != nil && !*on }

// Size is a number of bytes, written as 4096, "500MB" or "2 GiB".
type Size struct{ Bytes int64 }

var sizeUnits = map[string]float64{
	"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30,
}

// UnmarshalText parses a size, which may not be negative.
func (s *Size) UnmarshalText(text []byte) error {
	t := strings.ToLower(strings.TrimSpace(string(text)))
	number := strings.TrimRight(t, "kmgib")
	unit, known := sizeUnits[t[len(number):]]
	n, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if inRange := n >= 0 && n*unit < 1<<62; !known || err != nil || !inRange {
		return fmt.Errorf(`%q is not a size: write one like "500MB" or "2GiB"`, text)
	}
	s.Bytes = int64(n * unit)
	return nil
}

// MarshalText writes the form that UnmarshalText reads.
func (s Size) MarshalText() ([]byte, error) { return strconv.AppendInt(nil, s.Bytes, 10), nil }

// Or returns s in bytes, or fallback if s is not set.
func (s Size) Or(fallback int64) int64 {
	if s.Bytes == 0 {
		return fallback
	}
	return s.Bytes
}

// key is a path into the file, such as {"profiles", "fast", "model"}. An entry
// of an array of tables is named by its index, from "0".
type key = []string

// problems collects what is wrong with values that decoded well.
type problems []problem

type problem struct {
	key     key
	message string
}

// add reports a problem. The file, line and key are put in front of it.
func (p *problems) add(k key, format string, args ...any) {
	*p = append(*p, problem{k, fmt.Sprintf(format, args...)})
}

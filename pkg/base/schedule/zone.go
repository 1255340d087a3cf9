package schedule

import (
	"os"
	"strings"
	"time"
	_ "time/tzdata" // for machines without zone files

	"github.com/palyra/palyra/pkg/base/fault"
)

// LoadZone returns the zone with an IANA name, or this machine's for "".
func LoadZone(name string) (*time.Location, error) {
	if name = strings.TrimSpace(name); name == "" || strings.EqualFold(name, "local") {
		return localZone(), nil
	}
	for _, spelling := range []string{name, capitalize(name), strings.ToUpper(name)} {
		if zone, err := time.LoadLocation(spelling); err == nil {
			return zone, nil
		}
	}
	return nil, fault.Invalid("the time zone %.100q is unknown; give an IANA name, such as Europe/Prague, America/New_York or UTC", name)
}

func capitalize(name string) string {
	b := []byte(strings.ToLower(strings.ReplaceAll(name, " ", "_")))
	for i, c := range b {
		if 'a' <= c && c <= 'z' && (i == 0 || b[i-1] == '/' || b[i-1] == '_') {
			b[i] -= 'a' - 'A'
		}
	}
	return string(b)
}

// localZone finds a name for this machine's zone, which time.Local lacks.
func localZone() *time.Location {
	link, _ := os.Readlink("/etc/localtime")
	debian, _ := os.ReadFile("/etc/timezone")
	for _, name := range []string{strings.TrimPrefix(os.Getenv("TZ"), ":"), link, strings.TrimSpace(string(debian))} {
		if _, rest, isPath := strings.Cut(name, "zoneinfo/"); isPath {
			name = rest
		}
		if zone, err := time.LoadLocation(name); err == nil && name != "" && name != "Local" {
			return zone
		}
	}
	return time.UTC
}

// firstInstant returns the first moment at which a zone's clock shows reading, a
// time in UTC, or has jumped past it.
func firstInstant(reading time.Time, zone *time.Location) time.Time {
	const beyondAnyOffset = 26 * time.Hour
	for from := reading.Add(-beyondAnyOffset).In(zone); ; {
		_, offset := from.Zone()
		instant := reading.Add(-time.Duration(offset) * time.Second).In(zone)
		if instant.Before(from) {
			return from
		}
		_, end := from.ZoneBounds()
		if !end.IsZero() && !end.After(from) { // as Go reports on the last day of a leap year
			end = from.Add(time.Hour)
		}
		if end.IsZero() || instant.Before(end) {
			return instant
		}
		from = end
	}
}

package output

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
)

// Enum is any enum of the API.
type Enum interface {
	~int32
	protoreflect.Enum
	fmt.Stringer
}

func prefix(e protoreflect.Enum) string {
	return strings.TrimSuffix(string(e.Descriptor().Values().ByNumber(0).Name()), "UNSPECIFIED")
}

// Word returns an enum's value as people type it, such as waiting-approval, or
// "" if it is unspecified.
func Word[E Enum](e E) string {
	if e == 0 {
		return ""
	}
	return strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(e.String(), prefix(e))), "_", "-")
}

// ParseWord undoes Word, in any case. Its error lists the choices.
func ParseWord[E Enum](word string) (E, error) {
	var choices []string
	values := E(0).Descriptor().Values()
	for i := range values.Len() {
		e := E(values.Get(i).Number())
		if strings.EqualFold(Word(e), strings.ReplaceAll(word, "_", "-")) {
			return e, nil
		}
		choices = append(choices, Word(e))
	}
	return 0, fmt.Errorf("%q is not one of %s", word, strings.Join(choices[1:], ", "))
}

// Count returns a number of tokens in few characters.
func Count(n int64) string {
	switch {
	case n < 10_000:
		return fmt.Sprint(n)
	case n < 1_000_000:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	default:
		return fmt.Sprintf("%.2fM", float64(n)/1e6)
	}
}

// Cost returns what u cost. An unknown price is never shown as zero.
func Cost(u *v1.Usage) string {
	switch cost := u.GetCostUsd(); {
	case u != nil && u.CostUsd == nil:
		return "cost unknown"
	case cost > 0 && cost < 1:
		return fmt.Sprintf("$%.4f", cost)
	default:
		return fmt.Sprintf("$%.2f", cost)
	}
}

// Usage returns tokens and cost on one line.
func Usage(u *v1.Usage) string {
	cached := ""
	if u.GetCacheReadTokens() > 0 {
		cached = fmt.Sprintf(" (%s cached)", Count(u.CacheReadTokens))
	}
	return fmt.Sprintf("%s tokens in%s, %s out · %s", Count(u.GetInputTokens()), cached, Count(u.GetOutputTokens()), Cost(u))
}

// Duration returns a length of time, as exactly as people care about.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Seconds())
	default:
		return d.Round(time.Second).String()
	}
}

// Bytes returns a size.
func Bytes(n int64) string {
	size := float64(n)
	for _, unit := range []string{"B", "KiB", "MiB"} {
		if size < 1000 {
			return fmt.Sprintf("%.3g %s", size, unit)
		}
		size /= 1024
	}
	return fmt.Sprintf("%.3g GiB", size)
}

// Time returns a local time to the minute, or "" for none.
func Time(t *timestamppb.Timestamp) string {
	if t == nil {
		return ""
	}
	return t.AsTime().Local().Format("2006-01-02 15:04")
}

// Model returns a model's name, without the folders if it is a file.
func Model(name string) string {
	if provider, file, _ := strings.Cut(name, "/"); filepath.IsAbs(file) {
		return provider + "/" + filepath.Base(file)
	}
	return name
}

// Everywhere reports whether "always" holds in every workspace for a question, and not only in its own.
func Everywhere(q *v1.ToolApprovalRequest) bool { return q.GetRule() == "builtin:registries" }

// Always names that answer to a question.
func Always(q *v1.ToolApprovalRequest) string {
	if Everywhere(q) {
		return "always"
	}
	return "always here"
}

package chat

import (
	"fmt"
	"strings"
)

// plain returns text on one line, in a form that Markdown shows as it is.
func plain(s string) string {
	var b strings.Builder
	for _, r := range strings.Join(strings.Fields(s), " ") {
		if strings.ContainsRune("\\`*_[]<>|~#&", r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

// aside returns a detail to follow something on its line, if there is one.
func aside(detail string) string {
	if detail == "" {
		return ""
	}
	return " · " + plain(detail)
}

func table(heading []string, rows [][]string) string {
	lines := []string{"| " + strings.Join(heading, " | ") + " |", "|" + strings.Repeat("---|", len(heading))}
	for _, row := range rows {
		lines = append(lines, "| "+strings.Join(row, " | ")+" |")
	}
	return strings.Join(lines, "\n")
}

// listed returns the outcome of a call as a list, with a line of Markdown for each item.
func listed[T any](items []T, err error, empty string, line func(T) string) (Result, error) {
	if err != nil {
		return Result{}, err
	}
	if len(items) == 0 {
		return Result{Text: empty}, nil
	}
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = "- " + line(item)
	}
	return Result{Text: strings.Join(lines, "\n")}, nil
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

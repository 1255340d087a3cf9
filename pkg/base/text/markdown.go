package text

import "strings"

// Ticks returns a run of at least so many backticks, longer than any in s.
func Ticks(s string, least int) string {
	run := 0
	for i := range len(s) {
		if run++; s[i] != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

// Fenced returns s as a Markdown code block that nothing in s can close.
func Fenced(language, s string) string {
	fence := Ticks(s, 3)
	return fence + language + "\n" + strings.TrimSuffix(s, "\n") + "\n" + fence
}

// Code returns s as Markdown's inline code, on one line.
func Code(s string) string {
	fence := Ticks(s, 1)
	if len(fence) > 1 {
		s = " " + s + " "
	}
	return fence + strings.ReplaceAll(s, "\n", " ") + fence
}

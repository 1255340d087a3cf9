package palyratest

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

// Slow marks a test that takes seconds: it runs only under PALYRA_TEST_ALL=1.
func Slow(tb testing.TB, why string) {
	tb.Helper()
	Need(tb, os.Getenv("PALYRA_TEST_ALL") == "1", "PALYRA_TEST_ALL=1, as "+why)
}

// ManyFiles fills a folder with empty files, which makes the test a slow one.
func ManyFiles(tb testing.TB, dir string, count int) {
	tb.Helper()
	Slow(tb, "it makes many files")
	for i := range count {
		if err := os.WriteFile(filepath.Join(dir, strconv.Itoa(i)), nil, 0o600); err != nil {
			tb.Fatal(err)
		}
	}
}

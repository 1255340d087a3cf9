// Package e2e tests Palyra as its users meet it: the built binary, its daemon,
// SQLite and the sandbox. Only the model is scripted.
package e2e

import (
	"strings"
	"testing"

	"github.com/palyra/palyra/pkg/dev/palyratest"
)

func TestMain(m *testing.M) { palyratest.Main(m) }

// contains fails the test unless text has each of the parts.
func contains(t testing.TB, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%.3000s", what, part, text)
		}
	}
}

// lacks fails the test if text has any of the parts.
func lacks(t testing.TB, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%s has %q:\n%.3000s", what, part, text)
		}
	}
}

// must returns a call's result. Its error fails the test, by way of a panic.
func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

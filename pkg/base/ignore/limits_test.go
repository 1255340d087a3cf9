package ignore

import (
	"os"
	"strings"
	"testing"
)

func TestAnIgnoreFileJustPastItsLimitIsNotApplied(t *testing.T) {
	dir, err := os.OpenRoot(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	for past := range 2 {
		if err := dir.WriteFile(".gitignore", []byte("a\n"+strings.Repeat("#", MaxFileBytes-2+past)), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := (*Rules)(nil).Enter(dir, ".").Ignored("a", false); got != (past == 0) {
			t.Errorf("%d past the limit, ignored is %v", past, got)
		}
	}
}

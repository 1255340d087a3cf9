package run

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/artifact"
)

func TestAScratchWorkspaceStaysIfTheDatabaseCannotSayWhoUsesIt(t *testing.T) {
	dir, id := t.TempDir(), ids.New()
	db, err := store.Open(t.Context(), filepath.Join(dir, "db"))
	if err != nil {
		t.Fatal(err)
	}
	m := New(Config{DB: db, ScratchDir: dir, Sessions: &session.Store{Artifacts: artifact.Store{Root: t.TempDir()}}, Log: slog.New(slog.DiscardHandler)})
	if err := errors.Join(os.Mkdir(m.places.scratch(id), 0o700), db.Close()); err != nil {
		t.Fatal(err)
	}
	m.places.removeFiles(id)
	if _, err := os.Stat(m.places.scratch(id)); err != nil {
		t.Errorf("got %v, want it kept for a branch that may work there", err)
	}
}

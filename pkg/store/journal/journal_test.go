package journal

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/store"
)

func open(t *testing.T) *Journal {
	t.Helper()
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return New(db)
}

func add(t *testing.T, j *Journal, events ...*v1.JournalEvent) {
	t.Helper()
	if err := j.db.Write(t.Context(), store.Lazy, func(tx *store.Tx) error { return j.Append(tx, "S", events...) }); err != nil {
		t.Error(err)
	}
}

func prompt(text string) *v1.JournalEvent {
	return &v1.JournalEvent{Event: &v1.RunStreamEvent{Event: &v1.RunStreamEvent_Prompt{Prompt: &v1.MessageEnvelope{Text: text}}}}
}

func rewind(to uint64) *v1.JournalEvent {
	return &v1.JournalEvent{Event: &v1.RunStreamEvent{Event: &v1.RunStreamEvent_Rewind{Rewind: &v1.Rewind{Cursor: to}}}}
}

func TestVerifyNamesTheFirstAlteredOrMissingEvent(t *testing.T) {
	for damage, want := range map[string][]Break{
		"SELECT 1": {},
		"UPDATE journal SET body = CAST(replace(body, 'two', 'owt') AS BLOB) WHERE cursor = 2": {{"S", 2, "altered"}},
		"UPDATE journal SET class = 0 WHERE cursor = 3":                                        {{"S", 3, "altered"}},
		"DELETE FROM journal WHERE cursor = 2":                                                 {{"S", 2, "missing"}},
		"DELETE FROM journal WHERE cursor > 3":                                                 {{"S", 4, "missing"}},
		"DELETE FROM journal":                                                                  {{"S", 1, "missing"}},
	} {
		j := open(t)
		afterCrash := prompt("four")
		afterCrash.Skipped = CrashGap
		add(t, j, prompt("one"), prompt("two"), prompt("three"), afterCrash)
		if err := j.db.Write(t.Context(), store.Lazy, func(tx *store.Tx) error { _, err := tx.Exec(damage); return err }); err != nil {
			t.Fatal(err)
		}
		if report, err := j.Verify(t.Context()); err != nil || !slices.Equal(report.Breaks, want) {
			t.Errorf("%s: got %v, %v; want %v", damage, report.Breaks, err, want)
		}
	}
}

func TestASessionThatIsDeletedDuringACheckIsNoBreak(t *testing.T) {
	j := open(t)
	for range 10 {
		add(t, j, prompt("word"))
	}
	listed := []ids.ID{"S"}
	for more := true; more; {
		if err := j.db.Write(t.Context(), store.Lazy, func(tx *store.Tx) (err error) { more, err = Shorten(tx, "S"); return err }); err != nil {
			t.Fatal(err)
		}
		if report, err := j.verifyEach(t.Context(), listed); err != nil || len(report.Breaks) > 0 || more != (report.Sessions == 1) {
			t.Errorf("with more to delete %v: got %+v, %v", more, report, err)
		}
	}
}

func TestBackFollowsRewindsAndTheirUndoing(t *testing.T) {
	j := open(t)
	add(t, j, prompt("a"), prompt("b"), rewind(1), prompt("c"), rewind(2), prompt("d"))
	for from, want := range map[uint64]string{2: "ba", 3: "a", 4: "ca", End: "dba"} {
		got := ""
		err := j.Back(t.Context(), "S", from, Conversation, func(e *v1.JournalEvent) bool { got += e.Event.GetPrompt().Text; return true })
		if err != nil || got != want {
			t.Errorf("from %d: got %q, %v; want %q", from, got, err, want)
		}
	}
}

// Pitfall 6.
func TestAStalledWatcherHoldsNothingBackAndMissesNothing(t *testing.T) {
	const total = 3 * pageEvents
	j := open(t)
	add(t, j, prompt("first"))
	next := uint64(1)
	err := j.Watch(t.Context(), Range{Session: "S"}, func(e *v1.RunStreamEvent) bool {
		if e.Cursor != next {
			t.Fatalf("got event %d; want %d", e.Cursor, next)
		}
		if next++; e.Cursor == 1 {
			for range total - 1 { // all while the watcher is stuck in this call
				add(t, j, prompt(strings.Repeat("x", 1000)))
			}
		}
		return e.Cursor < total
	}, nil)
	if err != nil || len(j.watchers) != 0 {
		t.Errorf("got %v, with %d watchers left", err, len(j.watchers))
	}
}

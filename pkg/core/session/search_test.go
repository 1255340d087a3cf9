package session

import (
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/journal"
)

func FuzzWhatWasSaidIsFoundAsItWasSaid(f *testing.F) {
	for _, seed := range []string{`"a" NEAR(b*) -c:d ^ OR`, "東京 x_1 %", "İstanbul Ⱥ"} {
		f.Add(seed)
	}
	db, err := store.Open(f.Context(), filepath.Join(f.TempDir(), "db"))
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { _ = db.Close() })
	st := &Store{DB: db, Journal: journal.New(db)}
	f.Cleanup(func() { _ = st.Close() })
	f.Fuzz(func(t *testing.T, query string) {
		query = string([]rune(query))
		if len(query) > MaxQueryBytes || strings.TrimSpace(strings.ReplaceAll(query, "\x00", "")) == "" {
			return
		}
		id, ctx := ids.New(), access.With(t.Context(), access.Owner())
		said := &v1.RunStreamEvent{Event: &v1.RunStreamEvent_Prompt{Prompt: &v1.MessageEnvelope{Text: "before " + query + " after"}}}
		if err := db.Write(ctx, store.Lazy, func(tx *store.Tx) error {
			if err := Insert(tx, &v1.Session{Id: id.Proto()}); err != nil {
				return err
			}
			return st.Journal.Append(tx, id, &v1.JournalEvent{Event: said})
		}); err != nil {
			t.Fatal(err)
		}
		if hits, _, err := st.Search(ctx, &v1.SearchSessionsRequest{Query: query}, id); err != nil || len(hits) != 1 {
			t.Errorf("%q: got %v, %v", query, hits, err)
		}
	})
}

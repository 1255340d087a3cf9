package approval

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/store"
)

func TestAWatcherThatFallsTooFarBehindIsTold(t *testing.T) {
	for behind, want := range map[int]string{MaxWatchBacklog: "context deadline", MaxWatchBacklog + 1: "approval.MaxWatchBacklog"} {
		synctest.Test(t, func(t *testing.T) {
			db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "db"))
			if err != nil {
				t.Fatal(err)
			}
			defer db.Close()
			ctx, cancel := context.WithTimeout(access.With(t.Context(), access.Owner()), time.Minute)
			defer cancel()
			s, sent := New(db), 0
			time.AfterFunc(time.Second, func() { s.publish(new(v1.ApprovalRecord)) })
			err = s.Watch(ctx, func(*v1.ApprovalRecord) error {
				for i := 0; sent == 0 && i < behind; i++ { // while the first is being sent
					s.publish(new(v1.ApprovalRecord))
				}
				sent++
				return nil
			})
			if sent != 1+MaxWatchBacklog || !strings.Contains(err.Error(), want) {
				t.Errorf("%d behind, it got %d and %v", behind, sent, err)
			}
		})
	}
}

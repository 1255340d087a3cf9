package token

import (
	"crypto/sha256"
	"database/sql"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/store"
)

func TestAnOlderTokenGetsTheFoldersThatItsSessionsUsed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	old, err := sql.Open("sqlite", path+"?_pragma=synchronous(OFF)")
	if err != nil {
		t.Fatal(err)
	}
	exec := func(query string, args ...any) {
		if _, err := old.ExecContext(t.Context(), query, args...); err != nil {
			t.Fatal(err)
		}
	}
	released, _ := filepath.Glob("../../store/migrations/000[1-8]_*.sql")
	for _, name := range released {
		script, _ := os.ReadFile(name)
		exec(string(script))
	}
	exec(`PRAGMA user_version = 8; INSERT INTO sessions VALUES ('1', 'ci', 0, NULL, '', '/work/a', '', 0, x''),
		('2', 'ci', 0, NULL, '', '/work/a', '', 0, x''), ('3', 'owner', 0, NULL, '', '/documents', '', 0, x'')`)
	want := map[string][]string{"ci": {"/work/a"}, "unused": nil}
	for principal := range want {
		hash := sha256.Sum256([]byte(principal))
		record, _ := proto.Marshal(&v1.Token{Principal: principal, Rights: []v1.Right{v1.Right_RIGHT_RUN}})
		exec("INSERT INTO tokens VALUES (?1, ?2, ?1, NULL, ?3)", principal, hash[:], record)
	}
	old.Close()
	db, err := store.Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	for principal, folders := range want {
		c, err := New(db).Authenticate(t.Context(), principal)
		if err != nil || !slices.Equal(c.Folders, folders) || c.Reach("/documents") == nil {
			t.Errorf("%s: got %+v, %v", principal, c, err)
		}
	}
}

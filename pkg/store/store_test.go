package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func open(t *testing.T, path string) *DB {
	t.Helper()
	db, err := Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	return db
}

func exec(t *testing.T, db *DB, query string, args ...any) {
	t.Helper()
	if err := db.Write(t.Context(), Synced, func(tx *Tx) error { _, err := tx.Exec(query, args...); return err }); err != nil {
		t.Fatal(err)
	}
}

func TestAFailedWriteSparesTheRestOfItsGroup(t *testing.T) {
	db := open(t, filepath.Join(t.TempDir(), "odd ?#% name.db"))
	defer db.Close()
	exec(t, db, "CREATE TABLE n (n INTEGER)")
	refused := errors.New("refused")
	var wg sync.WaitGroup
	for n := range 200 {
		wg.Go(func() {
			committed := false
			err := db.Write(t.Context(), Durability(n%3 == 0), func(tx *Tx) error {
				tx.OnCommit(func() { committed = true })
				if _, err := tx.Exec("INSERT INTO n VALUES (?)", n); err != nil || n%2 == 0 {
					return err
				}
				return refused
			})
			if even := n%2 == 0; committed != even || errors.Is(err, refused) == even {
				t.Errorf("write %d: committed %v, error %v", n, committed, err)
			}
		})
	}
	wg.Wait()
	var rows, odd int
	if err := db.QueryRow(t.Context(), "SELECT count(*), sum(n % 2) FROM n").Scan(&rows, &odd); err != nil || rows != 100 || odd != 0 {
		t.Errorf("got %d rows, %d odd, %v; want the 100 even ones", rows, odd, err)
	}
}

func TestANewerDatabaseIsRefusedUntouched(t *testing.T) {
	path := filepath.Join(t.TempDir(), "palyra.db")
	db := open(t, path)
	exec(t, db, "PRAGMA user_version=9999")
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}
	before, _ := os.ReadFile(path)
	if _, err := Open(t.Context(), path); !errors.Is(err, ErrNewer) {
		t.Fatalf("got %v; want ErrNewer", err)
	}
	if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
		t.Error("the file changed")
	}
}

func TestADamagedDatabaseSaysWhatToDo(t *testing.T) {
	path := filepath.Join(t.TempDir(), "palyra.db")
	if err := os.WriteFile(path, bytes.Repeat([]byte("junk"), 4096), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(t.Context(), path); !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "backup") {
		t.Errorf("got %v; want advice to restore a backup", err)
	}
}

func TestAFullDiskFailsWritesAndThenRecovers(t *testing.T) {
	db := open(t, filepath.Join(t.TempDir(), "palyra.db"))
	defer db.Close()
	exec(t, db, "CREATE TABLE b (b BLOB)")
	exec(t, db, "PRAGMA max_page_count=1")
	err := db.Write(t.Context(), Synced, func(tx *Tx) error { _, err := tx.Exec("INSERT INTO b VALUES (zeroblob(1000000))"); return err })
	if !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "free some space") {
		t.Fatalf("got %v; want advice to free space", err)
	}
	exec(t, db, "PRAGMA max_page_count=100000")
	exec(t, db, "INSERT INTO b VALUES (zeroblob(1000000))")
}

func TestScrubLeavesNoTraceOfDeletedRows(t *testing.T) {
	dir := t.TempDir()
	db := open(t, filepath.Join(dir, "palyra.db"))
	defer db.Close()
	exec(t, db, "CREATE TABLE s (s TEXT)")
	exec(t, db, "INSERT INTO s VALUES (?)", strings.Repeat("canary ", 5000))
	exec(t, db, "DELETE FROM s")
	if err := db.Scrub(t.Context()); err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	for _, file := range files {
		if data, _ := os.ReadFile(file); bytes.Contains(data, []byte("canary")) {
			t.Errorf("%s still holds the row", file)
		}
	}
}

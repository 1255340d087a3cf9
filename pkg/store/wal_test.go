package store

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyDamageBeforeWholeCommitsCountsAgainstALog(t *testing.T) {
	path := filepath.Join(t.TempDir(), "palyra.db")
	db := open(t, path)
	defer db.Close()
	exec(t, db, "CREATE TABLE b (b BLOB)")
	for range 3 { // the log begins again over its old frames
		exec(t, db, "INSERT INTO b VALUES (randomblob(5000000))")
	}
	const commits, frame = 5, frameHeaderBytes + pageBytes
	for range commits {
		exec(t, db, "INSERT INTO b VALUES (1)")
	}
	log, err := os.ReadFile(path + "-wal")
	if err != nil {
		t.Fatal(err)
	}
	end, lost := scanLog(bytes.NewReader(log))
	if lost != 0 || end < commits*frame || end >= int64(len(log)) {
		t.Fatalf("of a sound log of %d bytes, %d are accepted and %d commits lost", len(log), end, lost)
	}
	for cut := int64(0); cut < end; cut += 1000 {
		if _, lost := scanLog(bytes.NewReader(log[:cut])); lost != 0 {
			t.Errorf("a log that a crash cut at %d loses %d commits", cut, lost)
		}
	}
	for at, want := range map[int64]int64{20: 0, logHeaderBytes + frame + 100: logHeaderBytes + frame} {
		spoiled := bytes.Clone(log)
		spoiled[at] ^= 1
		if sound, lost := scanLog(bytes.NewReader(spoiled)); sound != want || lost < commits-2 {
			t.Errorf("with byte %d damaged, %d bytes are accepted and %d commits lost; want %d bytes", at, sound, lost, want)
		}
	}
}

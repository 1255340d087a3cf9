package workspace

import (
	"reflect"
	"testing"

	"github.com/palyra/palyra/pkg/base/rootfs"
)

func sampleLog() ([]byte, record) {
	r := record{
		checkpoint: 7, call: "call", author: byCall, root: "/w", path: "/w/dist/\xff\n", generated: 7,
		old: state{kind: regular, keeping: staged, mode: 0o640, stamp: stamp{size: 3, id: 9, linked: true}, hasAttrs: true},
		new: state{kind: symlink, keeping: unneeded, stamp: stamp{id: 11}},
	}
	r.old.attrs = rootfs.Attrs{"user.a": {0, 255}}
	var g segment
	g.add([]byte(entrySession), []byte("session"))
	g.addReopen(g.addRecord(&r))
	g.addClose(1, r.new, 0)
	return g.buffer, r
}

func TestALogThatIsCutAnywhereKeepsItsWholeEntries(t *testing.T) {
	data, want := sampleLog()
	for end := range len(data) {
		if _, records := parseLog(data[:end]); len(records) > 1 || len(records) == 1 && !records[0].open {
			t.Fatalf("%d of %d bytes gave %+v", end, len(data), records[0])
		}
	}
	session, records := parseLog(data)
	if session != "session" || len(records) != 1 || records[0].open || !reflect.DeepEqual(records[0].record, want) {
		t.Errorf("got %q, %+v", session, records[0])
	}
}

func FuzzParseLog(f *testing.F) {
	data, _ := sampleLog()
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		_, records := parseLog(data)
		var again segment
		for _, r := range records {
			again.addClose(again.addRecord(&r.record), r.new, 0)
		}
		if _, reread := parseLog(again.buffer); len(reread) != len(records) {
			t.Errorf("%d records were written, and %d read", len(records), len(reread))
		}
	})
}

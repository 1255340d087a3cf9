package workspace

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/palyra/palyra/pkg/base/ids"
)

// A segment is a stretch of one session's log that is not in the database yet: a
// folder with the file "log", and beside it the content that its records kept.
//
// The log is a run of entries. An entry is its length and then its fields, and a field
// is its length and then its bytes. The first field says what the entry is.
type segment struct {
	session ids.ID
	// number orders segments. It is the folder's name.
	number int64
	dir    string
	// bytes is how much of the quota its content takes.
	bytes int64
	// retried means that some of its records may be in the database already.
	retried bool

	// The rest is for writing.
	log     *os.File
	size    int64
	records int
	// carried counts the records that only go on from the segment before.
	carried int
	buffer  []byte
	written time.Time
}

const logName = "log"

// The entries of a log. A record is open from its entry until a close, and again after a reopen.
const (
	entrySession = "s" // the session's id
	entryRecord  = "r" // its numbers, call, root, path, new path, old state and attributes
	entryClose   = "c" // the record's number and flags, and its new state
	entryReopen  = "o" // the record's number
)

// The flags of a close.
const (
	flagUncertain = 1 << iota
	// flagHeld means that a process still had the file open, so its stamp says little of its content.
	flagHeld
)

// content returns the file that holds what a record kept.
func (g *segment) content(number int) string { return filepath.Join(g.dir, strconv.Itoa(number)) }

func (g *segment) create() (err error) {
	if err := os.MkdirAll(g.dir, 0o700); err != nil {
		return err
	}
	g.log, err = os.OpenFile(filepath.Join(g.dir, logName), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	g.add([]byte(entrySession), []byte(g.session))
	return err
}

func (g *segment) add(fields ...[]byte) {
	var entry []byte
	for _, field := range fields {
		entry = appendField(entry, field)
	}
	g.buffer = appendField(g.buffer, entry)
}

func appendField(b, field []byte) []byte {
	return append(binary.AppendUvarint(b, uint64(len(field))), field...)
}

func numbers(all ...int64) (b []byte) {
	for _, n := range all {
		b = binary.AppendVarint(b, n)
	}
	return b
}

// addRecord returns the record's number, which counts from 1.
func (g *segment) addRecord(r *record) int {
	var attrs []byte
	if r.old.hasAttrs {
		attrs, _ = json.Marshal(r.old.attrs) // names and bytes cannot fail
	}
	g.add([]byte(entryRecord), numbers(r.checkpoint, int64(r.author), int64(r.generated)),
		[]byte(r.call), []byte(r.root), []byte(r.path), []byte(r.movedTo), r.old.encode(), attrs)
	g.records++
	return g.records
}

func (g *segment) addClose(number int, now state, flags int64) {
	g.add([]byte(entryClose), numbers(int64(number), flags), now.encode())
}

func (g *segment) addReopen(number int) { g.add([]byte(entryReopen), numbers(int64(number))) }

// write hands the entries to the kernel. After a failure, as on a full disk, it may be tried again.
func (g *segment) write() error {
	if len(g.buffer) == 0 {
		return nil
	}
	if _, err := g.log.WriteAt(g.buffer, g.size); err != nil {
		return err
	}
	g.size += int64(len(g.buffer))
	g.buffer = g.buffer[:0]
	g.written = time.Now()
	return nil
}

// A logged record is one that was read back from a log.
type logged struct {
	record
	open, held bool
}

var errBadEntry = errors.New("the entry is damaged")

// parseLog returns a log's records. It stops at the first entry that is damaged, as
// the last one may be after a crash.
func parseLog(data []byte) (session ids.ID, records []*logged) {
	for len(data) > 0 {
		entry, rest, ok := cutField(data)
		if !ok {
			break
		}
		data = rest
		var fields [][]byte
		for field, more, ok := cutField(entry); ok; field, more, ok = cutField(more) {
			fields = append(fields, field)
		}
		if len(fields) == 2 && string(fields[0]) == entrySession {
			session = ids.ID(fields[1])
			continue
		}
		more, err := parseEntry(records, fields)
		if err != nil {
			break
		}
		records = more
	}
	return session, records
}

func cutField(b []byte) (field, rest []byte, ok bool) {
	size, n := binary.Uvarint(b)
	if n <= 0 || size > uint64(len(b)-n) {
		return nil, nil, false
	}
	return b[n : n+int(size)], b[n+int(size):], true
}

func parseEntry(records []*logged, fields [][]byte) ([]*logged, error) {
	if len(fields) < 2 {
		return nil, errBadEntry
	}
	var n [3]int64
	for i, rest := 0, fields[1]; i < len(n) && len(rest) > 0; i++ {
		value, size := binary.Varint(rest)
		if size <= 0 {
			return nil, errBadEntry
		}
		n[i], rest = value, rest[size:]
	}
	known := n[0] >= 1 && n[0] <= int64(len(records))
	switch what := string(fields[0]); {
	case what == entryRecord && len(fields) == 8:
		r := &logged{open: true, record: record{
			checkpoint: n[0], author: author(n[1]), generated: int(n[2]),
			call: ids.ID(fields[2]), root: string(fields[3]), path: string(fields[4]), movedTo: string(fields[5]),
		}}
		err := r.old.Scan(fields[6])
		if r.old.hasAttrs = len(fields[7]) > 0; err == nil && r.old.hasAttrs {
			err = json.Unmarshal(fields[7], &r.old.attrs)
		}
		return append(records, r), err
	case what == entryClose && known && len(fields) == 3:
		r := records[n[0]-1]
		if err := r.new.Scan(fields[2]); err != nil {
			return nil, err
		}
		r.open = false
		r.uncertain = n[1]&flagUncertain != 0
		r.held = n[1]&flagHeld != 0
		return records, nil
	case what == entryReopen && known:
		records[n[0]-1].open = true
		return records, nil
	}
	return nil, errBadEntry
}

// wholeEntries returns how much of the log on disk is whole entries.
func (g *segment) wholeEntries() int64 {
	data, _ := os.ReadFile(filepath.Join(g.dir, logName))
	rest := data
	for {
		entry, more, ok := cutField(rest)
		if !ok || len(entry) == 0 {
			return int64(len(data) - len(rest))
		}
		rest = more
	}
}

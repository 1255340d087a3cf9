package store

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
)

// The layout of a write-ahead log, from https://www.sqlite.org/fileformat.html.
// Each header ends in a checksum that goes on from the one before it.
const (
	logHeaderBytes   = 32
	frameHeaderBytes = 24
	pageBytes        = 4096 // SQLite's default, which Palyra never changes
	saltBytes        = 8
	sumBytes         = 8
)

// CheckLog says so if the write-ahead log that a crash left has whole commits
// behind a damaged frame. SQLite would take that frame for the log's end, and
// drop them without a word. Call it while nothing writes to the database.
func CheckLog(path string) error {
	f, err := os.Open(path + "-wal")
	if err != nil {
		return nil // there is none, or SQLite will say what is wrong
	}
	defer f.Close()
	sound, lost := scanLog(bufio.NewReaderSize(f, 64<<10))
	if lost == 0 {
		return nil
	}
	return fmt.Errorf("%w: %s is %w, which cuts off its last %d commits; run `palyra backup restore FILE`, or go on without them: truncate -s %d '%[2]s'",
		ErrUnavailable, f.Name(), ErrDamaged, lost, sound)
}

// scanLog returns how many bytes of a log SQLite accepts, and how many commits follow those.
func scanLog(log io.Reader) (sound int64, lost int) {
	header, frame := make([]byte, logHeaderBytes), make([]byte, frameHeaderBytes+pageBytes)
	if _, err := io.ReadFull(log, header); err != nil {
		return 0, 0
	}
	const bigEndianMagic = 0x377f0683
	order := binary.ByteOrder(binary.LittleEndian)
	if binary.BigEndian.Uint32(header) == bigEndianMagic {
		order = binary.BigEndian
	}
	salt, previous := header[16:16+saltBytes], header[logHeaderBytes-sumBytes:]
	whole := bytes.Equal(previous, logSum(order, make([]byte, sumBytes), header[:logHeaderBytes-sumBytes])) && binary.BigEndian.Uint32(header) != 0
	if whole {
		sound = logHeaderBytes
	} else {
		salt = nil
	}
	for {
		if _, err := io.ReadFull(log, frame); err != nil {
			return sound, lost
		}
		frameSalt, sum := frame[8:8+saltBytes], frame[frameHeaderBytes-sumBytes:frameHeaderBytes]
		follows := bytes.Equal(sum, logSum(order, logSum(order, previous, frame[:8]), frame[frameHeaderBytes:])) && binary.BigEndian.Uint32(frame) != 0
		if salt == nil && follows {
			salt = bytes.Clone(frameSalt)
		}
		// A frame with another salt is from before the log last began again.
		valid := follows && bytes.Equal(frameSalt, salt)
		if whole = whole && valid; whole {
			sound += int64(len(frame))
		} else if commits := binary.BigEndian.Uint32(frame[4:]) != 0; valid && commits {
			lost++
		}
		copy(previous, sum)
	}
}

func logSum(order binary.ByteOrder, previous, data []byte) []byte {
	a, b := binary.BigEndian.Uint32(previous), binary.BigEndian.Uint32(previous[4:])
	for ; len(data) > 0; data = data[8:] {
		a += order.Uint32(data) + b
		b += order.Uint32(data[4:]) + a
	}
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, a), b)
}

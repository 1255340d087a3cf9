package model

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
)

var errEventTooLong = errors.New("event too long")

// readEvents calls handle with each server-sent event that has data, until
// handle returns false or the input ends. An "error:" field counts as an event
// of that name, and a body that is plain JSON as a single event.
//
// This is not go-sse because that follows the standard, and model servers do not. It drops the "error:" field
// in which llama.cpp reports a failure, a body from a server that ignores "stream", and a last event that
// lacks its blank line.
func readEvents(body io.Reader, handle func(name, data string) bool) error {
	lines := bufio.NewScanner(body)
	lines.Buffer(make([]byte, 32<<10), MaxEventBytes+len("data: \r\n"))
	var name string
	var data []byte
	var started, plain bool
	flush := func() bool {
		more := len(data) == 0 || handle(name, string(data))
		name, data = "", data[:0]
		return more
	}
	for lines.Scan() {
		line := lines.Bytes()
		if !started {
			line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\xef\xbb\xbf")))
			started = len(line) > 0
			plain = started && (line[0] == '{' || line[0] == '[')
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		switch {
		case plain:
			data = append(data, line...)
		case len(line) == 0:
			if !flush() {
				return nil
			}
		case string(field) == "error":
			name = "error"
			fallthrough
		case string(field) == "data":
			if len(data) > 0 {
				data = append(data, '\n')
			}
			data = append(data, bytes.TrimPrefix(value, []byte(" "))...)
		case string(field) == "event":
			name = strings.TrimSpace(string(value))
		}
		if len(data) > MaxEventBytes {
			return errEventTooLong
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errEventTooLong
	}
	// The last event may lack its blank line, but half of one is just a cut stream.
	if last := string(data); last == "[DONE]" || validJSON(last) {
		flush()
	}
	return lines.Err()
}

// readLines is readEvents for a stream with an event on each line.
func readLines(body io.Reader, handle func(name, data string) bool) error {
	lines := bufio.NewScanner(body)
	lines.Buffer(make([]byte, 32<<10), MaxEventBytes)
	for lines.Scan() {
		if !handle("", lines.Text()) {
			return nil
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errEventTooLong
	}
	return lines.Err()
}

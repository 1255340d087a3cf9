// Package rpcline stands between a peer and a JSON-RPC library that speaks one
// message a line. The ACP and MCP libraries meet a bad line with silence or by
// hanging up. Here it gets an error, and the library never sees it.
package rpcline

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"time"
)

// JSON-RPC's codes.
const (
	parseError     = -32700
	invalidRequest = -32600
)

// Stream is the library's side. Each Write must be one whole message.
type Stream struct {
	// Check, if set, may refuse a message that is well formed.
	Check func(line []byte) error
	// Answered, if set, is told of each result once it has been written.
	Answered func(result json.RawMessage)

	*io.PipeReader
	feed    *io.PipeWriter
	leaving chan struct{}
	settled chan struct{} // signalled when pending may have become empty

	mu      sync.Mutex // guards the rest
	out     io.Writer
	pending map[string]bool
}

// New returns a stream that writes to out. It has no input until Pump is called.
func New(out io.Writer) *Stream {
	s := &Stream{out: out, pending: map[string]bool{}, leaving: make(chan struct{}), settled: make(chan struct{}, 1)}
	s.PipeReader, s.feed = io.Pipe()
	return s
}

// Pump feeds the library from in. When that ends it waits a little for the
// answers that are due, and then the library's input ends. So it does when ctx ends.
func (s *Stream) Pump(ctx context.Context, in io.Reader) {
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		s.pump(bufio.NewReaderSize(in, 64<<10))
		for late := time.After(ClosingGrace); s.busy(); {
			select {
			case <-s.settled:
			case <-late:
				return
			}
		}
	}()
	select {
	case <-ended:
	case <-ctx.Done():
	}
	close(s.leaving)
	_ = s.feed.Close()
}

// Leaving is closed before the library's input ends. A request that is
// cancelled after that was not cancelled by the peer.
func (s *Stream) Leaving() <-chan struct{} { return s.leaving }

func (s *Stream) busy() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.pending) > 0
}

func (s *Stream) pump(in *bufio.Reader) {
	for {
		line, tail, err := readLine(in)
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
		if tail != nil {
			s.refuse(guessID(line, tail), invalidRequest, fmt.Errorf("the message has more than %d bytes (MaxMessageBytes)", MaxMessageBytes))
		} else if len(line) > 0 && s.admit(line) {
			if _, err := s.feed.Write(append(line, '\n')); err != nil {
				return
			}
		}
		if err != nil {
			return
		}
	}
}

// readLine returns the next line. Of one that is too long it returns the start, and the end as tail.
func readLine(in *bufio.Reader) (line, tail []byte, err error) {
	const kept = 256
	for {
		part, err := in.ReadSlice('\n')
		part = bytes.TrimSuffix(part, []byte("\n"))
		if tail == nil {
			if line = append(line, part...); len(line) > MaxMessageBytes {
				line, tail = line[:kept], line[kept:]
			}
		} else {
			tail = append(tail, part...)
		}
		if tail != nil {
			tail = bytes.Clone(tail[max(0, len(tail)-kept):])
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, tail, err
		}
	}
}

// admit reports whether a line is for the library, and otherwise answers it.
func (s *Stream) admit(line []byte) bool {
	if !json.Valid(line) {
		s.refuse(nil, parseError, errors.New("the line is not JSON; send one JSON-RPC message a line"))
		return false
	}
	m, err := parse(line)
	if m.complaint {
		return false // answering it could go on for ever
	}
	if err == nil && s.Check != nil {
		err = s.Check(line)
	}
	if err == nil && m.request {
		err = s.expect(m.id)
	}
	if err != nil {
		s.refuse(m.id, invalidRequest, err)
	}
	return err == nil
}

func (s *Stream) expect(id json.RawMessage) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.pending[key(id)]:
		return errors.New("a request with this id is still being worked on")
	case len(s.pending) >= MaxPending:
		return fmt.Errorf("%d requests are being worked on (MaxPending); wait for their answers", MaxPending)
	}
	s.pending[key(id)] = true
	return nil
}

// key is the same for every spelling of an id.
func key(id json.RawMessage) string {
	var name string
	if json.Unmarshal(id, &name) == nil {
		return strconv.Quote(name)
	}
	return string(id)
}

func (s *Stream) refuse(id json.RawMessage, code int, why error) {
	if id == nil {
		id = json.RawMessage("null")
	}
	message, _ := json.Marshal(why.Error()) // a string always can be
	s.mu.Lock()
	defer s.mu.Unlock()
	_, _ = fmt.Fprintf(s.out, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`+"\n", id, code, message) // a peer that has left needs no answer
}

// Write sends a message of the library's.
func (s *Stream) Write(line []byte) (int, error) {
	var m struct {
		ID, Result json.RawMessage
		Method     string
	}
	answer := json.Unmarshal(line, &m) == nil && m.Method == ""
	s.mu.Lock()
	n, err := s.out.Write(line)
	if answer {
		delete(s.pending, key(m.ID))
	}
	s.mu.Unlock()
	if answer && m.Result != nil && s.Answered != nil {
		s.Answered(m.Result)
	}
	select {
	case s.settled <- struct{}{}:
	default:
	}
	return n, err
}

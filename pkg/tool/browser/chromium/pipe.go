package chromium

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"os"
	"time"

	"github.com/go-rod/rod/lib/proto"
)

const (
	maxMessageBytes = 256 << 20
	writeTimeout    = 30 * time.Second
)

// Event is something that the browser or one of its targets reports.
type Event struct {
	Session proto.TargetSessionID `json:"sessionId"`
	Method  string                `json:"method"`
	Params  json.RawMessage       `json:"params"`
}

// pipe carries rod's messages in place of a WebSocket. Each ends with a zero byte.
type pipe struct {
	out      *os.File
	messages *bufio.Scanner
	onEvent  func(Event)
}

func scanMessages(in io.Reader) *bufio.Scanner {
	messages := bufio.NewScanner(in)
	messages.Buffer(make([]byte, 1<<16), maxMessageBytes)
	searched := 0 // so that a large screenshot is not searched again at each read
	messages.Split(func(data []byte, _ bool) (int, []byte, error) {
		end := bytes.IndexByte(data[searched:], 0)
		if end < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		end += searched
		searched = 0
		return end + 1, data[:end], nil
	})
	return messages
}

// Send is safe for concurrent use, as one Write is never mixed with another.
func (p *pipe) Send(message []byte) error {
	_ = p.out.SetWriteDeadline(time.Now().Add(writeTimeout))
	_, err := p.out.Write(append(message, 0))
	return err
}

// Read returns the next answer to a call. It handles the events before that
// itself: through rod's channel an answer could overtake them, and a click would
// return before its navigation was known. It also drops what is not JSON, at
// which rod would panic.
func (p *pipe) Read() ([]byte, error) {
	for p.messages.Scan() {
		var message struct {
			Event
			ID int `json:"id"`
		}
		err := json.Unmarshal(p.messages.Bytes(), &message)
		switch {
		case err != nil:
		case message.ID == 0:
			p.onEvent(message.Event)
		default:
			return p.messages.Bytes(), nil
		}
	}
	return nil, cmp.Or(p.messages.Err(), io.EOF)
}

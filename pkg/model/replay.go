package model

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/store/config"
)

// replayTurn is one line of a replay file.
type replayTurn struct {
	Thinking string       `json:"thinking,omitempty"`
	Text     string       `json:"text,omitempty"`
	Calls    []replayCall `json:"calls,omitempty"`
}

type replayCall struct {
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input,omitempty"`
}

// EncodeReplay writes the assistant messages among turns as a file for replay/FILE.
func EncodeReplay(w io.Writer, turns []Message) error {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	for _, m := range turns {
		if m.Role != Assistant {
			continue
		}
		var line replayTurn
		for _, p := range m.Parts {
			switch {
			case p.Kind == TextPart:
				line.Text += p.Text
			case p.Kind == ThinkingPart:
				line.Thinking += p.Text
			case p.Call != nil:
				line.Calls = append(line.Calls, replayCall{p.Call.Name, p.Call.Input})
			}
		}
		if err := enc.Encode(line); err != nil {
			return fmt.Errorf("write replay: %w", err)
		}
	}
	return nil
}

// replay plays a file's turns. Request.Turn picks one, so it keeps no state.
type replay struct {
	path  string
	info  Info
	turns []replayTurn
}

func openReplay(path string, over config.ModelInfo) (backend, error) {
	text, err := readReplay(path)
	r := &replay{path: path, info: Info{Images: true, Price: &Price{}}.with(over)}
	if err == nil {
		r.turns, err = parseReplay(text)
	}
	if err != nil {
		return nil, fmt.Errorf("%w replay/%s: %w", ErrUnknownModel, path, err)
	}
	return r, nil
}

func readReplay(path string) ([]byte, error) {
	stat, err := os.Stat(path)
	switch {
	case err != nil || !stat.Mode().IsRegular():
		return nil, errors.New("there is no such file: write replay/ and then the path of a file of turns")
	case stat.Size() > MaxReplayBytes:
		return nil, fmt.Errorf("the file is over the limit of %d MiB (MaxReplayBytes): split it", MaxReplayBytes>>20)
	}
	data, err := os.ReadFile(path)
	return []byte(text.Prose(data)), err
}

func parseReplay(data []byte) (turns []replayTurn, _ error) {
	const example = `write a turn a line, like {"text":"Hi","calls":[{"name":"shell","input":{"command":"ls"}}]}`
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\xef\xbb\xbf"))); len(line) == 0 {
			continue
		}
		turn, err := parseReplayLine(line)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w; %s", number, err, example)
		}
		turns = append(turns, turn)
	}
	if len(turns) == 0 {
		return nil, errors.New("the file has no turns; " + example)
	}
	return turns, nil
}

func parseReplayLine(line []byte) (turn replayTurn, _ error) {
	if !isObject(string(line)) {
		return turn, errors.New("this is not one JSON object")
	}
	dec := json.NewDecoder(bytes.NewReader(line))
	dec.DisallowUnknownFields()
	if err := dec.Decode(&turn); err != nil {
		return turn, err
	}
	for _, c := range turn.Calls {
		if c.Name == "" || c.Input != nil && !isObject(string(c.Input)) {
			return turn, errors.New("a call needs a name, and its input must be an object")
		}
	}
	return turn, nil
}

func (r *replay) describe() (string, Info) { return "replay/" + r.path, r.info }

func (*replay) inspect(context.Context, func(Event)) *Error { return nil }

func (r *replay) generate(ctx context.Context, req Request, emit func(Event)) (*Response, *Error) {
	name, _ := r.describe()
	if ctx.Err() != nil {
		return nil, stopped(ctx, Usage{})
	}
	if req.Turn < 0 || req.Turn >= len(r.turns) {
		return nil, permanent(Unavailable, "%s has %d turns, and the session needs turn %d. Add a line to the file, or start a new session.", name, len(r.turns), req.Turn+1)
	}
	turn, d := r.turns[req.Turn], draft{emit: emit, usage: Usage{CostUSD: new(0.0)}}
	d.write(d.open(ThinkingPart), turn.Thinking)
	text := d.open(TextPart)
	for line := range strings.Lines(turn.Text) {
		d.write(text, line)
	}
	for _, c := range turn.Calls {
		b := d.open(CallPart)
		b.name = c.Name
		d.write(b, string(c.Input))
	}
	return d.response(name, nil), nil
}

package notes

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/text"
)

// wholeBytes is the longest text of a line that stays one item: the most that the daemon takes.
const wholeBytes = 32 << 10

// label is a string, or a number as it was written.
type label string

func (l *label) UnmarshalJSON(data []byte) error {
	if data[0] == '-' || '0' <= data[0] && data[0] <= '9' {
		*l = label(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(l))
}

// labels is a list, or one string with commas.
type labels []string

func (l *labels) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, &one) == nil {
		*l = strings.FieldsFunc(one, func(r rune) bool { return r == ',' })
		return nil
	}
	return json.Unmarshal(data, (*[]string)(l))
}

// parseLine reads a memory, with the further fields that export writes.
func parseLine(line string) (*v1.MemoryItem, error) {
	var in struct {
		Text, Agent string
		Key, Source label
		Tags        labels
		SessionID   *v1.CanonicalId
		ExpireTime  *time.Time
		Pinned      bool
	}
	if err := json.Unmarshal([]byte(line), &in); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return nil, fmt.Errorf("%s cannot be a JSON %s", strings.TrimSpace(strings.ToLower(wrong.Field)+" here"), wrong.Value)
		}
		if wrong, ok := errors.AsType[*time.ParseError](err); ok {
			return nil, fmt.Errorf("the expireTime %q is not a time like 2031-03-01T09:00:00Z", wrong.Value)
		}
		return nil, fmt.Errorf("%w%s", err, text.SyntaxHint(line))
	}
	if strings.TrimSpace(in.Text) == "" {
		return nil, errors.New("it has no text")
	}
	item := &v1.MemoryItem{Text: in.Text, Key: string(in.Key), Source: string(in.Source), Tags: in.Tags, Agent: in.Agent, SessionId: in.SessionID, Pinned: in.Pinned}
	if in.ExpireTime != nil {
		item.ExpireTime = timestamppb.New(*in.ExpireTime)
	}
	return item, nil
}

// isArray reports whether content is memories in a JSON array, which as plain text would be stored braces and all.
func isArray(content string) bool {
	var all []struct{ Text string }
	return json.Unmarshal([]byte(content), &all) == nil && len(all) > 0 && all[0].Text != ""
}

func parseLines(path, content string) (items []*v1.MemoryItem, _ error) {
	if strings.HasPrefix(strings.TrimSpace(content), "[") {
		return nil, fault.Invalid("%s is a JSON array, and import takes an object a line; `jq -c '.[]'` converts it", path)
	}
	number := 0
	for line := range strings.Lines(content) {
		number++
		if line = strings.Trim(line, " \t\n\ufeff\x1a"); line == "" {
			continue
		}
		item, err := parseLine(line)
		switch {
		case err != nil:
			return nil, fault.Invalid(`%s:%d: %w; each line must be like {"text": "…", "key": "…", "source": "…", "tags": ["…"]}`, path, number, err)
		case item.ExpireTime != nil && item.ExpireTime.AsTime().Before(time.Now()):
		case len(item.Text) > wholeBytes:
			items = append(items, split(item)...)
		default:
			items = append(items, item)
		}
	}
	return items, nil
}

// split cuts a long item into pieces, with the keys KEY, KEY#2 and so on.
func split(item *v1.MemoryItem) (pieces []*v1.MemoryItem) {
	for i, chunk := range chunks(item.Text, false) {
		piece := proto.CloneOf(item)
		if piece.Text = chunk; i > 0 && item.Key != "" {
			piece.Key = fmt.Sprintf("%s#%d", item.Key, i+1)
		}
		pieces = append(pieces, piece)
	}
	return pieces
}

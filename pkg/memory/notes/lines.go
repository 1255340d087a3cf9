package notes

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/text"
)

// wholeBytes is the longest text of a line that stays one item: the most that the daemon takes.
const wholeBytes = 32 << 10

// decode takes text that is not Unicode for Windows-1252.
func decode(data []byte) string {
	if marked := len(data) > 1 && (data[0] >= 0xFE && data[1] >= 0xFE || data[0] == 0xEF && data[1] == 0xBB); marked || utf8.Valid(data) {
		return text.Valid(text.Decode(data))
	}
	if lenient := strings.ToValidUTF8(string(data), ""); utf8.RuneCountInString(lenient) < len(lenient) {
		return text.Valid(string(data)) // UTF-8 with a flaw
	}
	decoded, _ := charmap.Windows1252.NewDecoder().Bytes(data) // every byte has a meaning
	return string(decoded)
}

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
	}
	if err := json.Unmarshal([]byte(line), &in); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return nil, fmt.Errorf("%s cannot be a JSON %s", strings.TrimSpace(strings.ToLower(wrong.Field)+" here"), wrong.Value)
		}
		return nil, err
	}
	if strings.TrimSpace(in.Text) == "" {
		return nil, errors.New("it has no text")
	}
	item := &v1.MemoryItem{Text: in.Text, Key: string(in.Key), Source: string(in.Source), Tags: in.Tags, Agent: in.Agent, SessionId: in.SessionID}
	if in.ExpireTime != nil {
		item.ExpireTime = timestamppb.New(*in.ExpireTime)
	}
	return item, nil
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

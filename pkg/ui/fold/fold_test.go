package fold

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
)

// The types of testdata/cases.json, whose README gives their meaning.
type (
	testCase struct {
		Name        string
		Page, Older json.RawMessage
		Events      []json.RawMessage
		Want        state
		Printed     *string
	}
	state struct {
		Items             []item
		Active, Question  string
		Queued, Questions []string
		ContextTokens     int64
	}
	item struct {
		Kind               Kind
		Text, Tool, Title  string
		State              CallState
		Delegated, Warning bool
		Subtasks           []string
	}
)

func cases(t *testing.T) (all []testCase) {
	data, err := os.ReadFile("testdata/cases.json")
	if err != nil {
		t.Fatal(err)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&all); err != nil || len(all) == 0 {
		t.Fatalf("read %d cases: %v", len(all), err)
	}
	return all
}

func decode[M proto.Message](t *testing.T, data json.RawMessage, into M) M {
	if err := protojson.Unmarshal(data, into); err != nil {
		t.Fatalf("%s: %v", data, err)
	}
	return into
}

func (tc testCase) begin(t *testing.T) (c *Conversation, events []*v1.RunStreamEvent) {
	for _, e := range tc.Events {
		events = append(events, decode(t, e, new(v1.RunStreamEvent)))
	}
	if tc.Page == nil {
		return new(Conversation), events
	}
	c = Of(decode(t, tc.Page, new(v1.GetTranscriptResponse)))
	if tc.Older != nil {
		c.Prepend(decode(t, tc.Older, new(v1.GetTranscriptResponse)))
	}
	return c, events
}

func itemOf(it *Item) item {
	got := item{Kind: it.Kind, Text: it.Text(), Warning: it.Warning}
	if it.Kind == Call {
		got.Tool, got.Title = it.Call.Tool(), it.Call.Proposal.GetTitle()
		got.State, got.Delegated = it.Call.State(), it.Call.Delegated
		for _, s := range it.Call.Subtasks {
			got.Subtasks = append(got.Subtasks, strings.Repeat("  ", s.Depth)+s.Name()+": "+s.Status())
		}
	}
	if it.Kind == Plan {
		got.Text = it.Plan.Items[0].Text
	}
	return got
}

func stateOf(c *Conversation) state {
	got := state{Active: c.Active.GetId().GetUlid(), Question: c.Question().GetApprovalId().GetUlid(), ContextTokens: c.Usage.GetContextTokens()}
	for _, it := range c.Items {
		if !it.Void() {
			got.Items = append(got.Items, itemOf(it))
		}
	}
	for _, run := range c.Queued {
		got.Queued = append(got.Queued, run.Id.GetUlid())
	}
	for _, q := range c.Questions {
		got.Questions = append(got.Questions, q.ApprovalId.GetUlid())
	}
	return got
}

// Each case also runs with a reconnection after each event, which sends everything again.
func TestTheTableOfCases(t *testing.T) {
	for _, tc := range cases(t) {
		t.Run(tc.Name, func(t *testing.T) {
			for lost := range len(tc.Events) + 1 {
				c, events := tc.begin(t)
				for _, e := range slices.Concat(events[:lost], events) {
					c.Apply(e)
				}
				if got := stateOf(c); !reflect.DeepEqual(got, tc.Want) {
					t.Fatalf("reconnecting after %d events:\n got %+v\nwant %+v", lost, got, tc.Want)
				}
			}
		})
	}
}

func TestAClientThatCannotEraseShowsNoTextTwice(t *testing.T) {
	for _, tc := range cases(t) {
		if tc.Printed == nil {
			continue
		}
		c, events := tc.begin(t)
		var answer Retelling
		var printed strings.Builder
		for _, e := range events {
			for _, change := range c.Apply(e) {
				switch {
				case change.What == MessageEnded:
					answer = Retelling{}
				case change.What == Discarded && change.Item.Kind == Answer:
					answer.Discard()
				case change.What == Grew && change.Item.Kind == Answer:
					news, afresh := answer.Next(change.Piece)
					if afresh {
						printed.WriteString("\n")
					}
					printed.WriteString(news)
				}
			}
			c.Trim()
		}
		if printed.String() != *tc.Printed {
			t.Errorf("%s: printed %q, want %q", tc.Name, printed.String(), *tc.Printed)
		}
	}
}

func TestAnItemThatChangesGetsANewVersion(t *testing.T) {
	for _, tc := range cases(t) {
		c, events := tc.begin(t)
		drawn := map[string]string{}
		for _, e := range events {
			c.Apply(e)
			for i, it := range c.Items {
				key, now := fmt.Sprint(i, "/", it.Version), fmt.Sprint(itemOf(it), it.Void())
				if before, ok := drawn[key]; ok && before != now {
					t.Errorf("%s: at cursor %d, %s became %s unannounced", tc.Name, e.Cursor, before, now)
				}
				drawn[key] = now
			}
		}
	}
}

func TestTrimmingKeepsOnlyWhatIsUnfinished(t *testing.T) {
	c := new(Conversation)
	for i := range uint64(100) {
		id := &v1.CanonicalId{Ulid: fmt.Sprint(i)}
		c.Apply(&v1.RunStreamEvent{Cursor: 2*i + 1, Event: &v1.RunStreamEvent_ToolProposal{ToolProposal: &v1.ToolProposal{CallId: id, Title: "kept"}}})
		c.Trim()
		changes := c.Apply(&v1.RunStreamEvent{Cursor: 2*i + 2, Event: &v1.RunStreamEvent_ToolResult{ToolResult: &v1.ToolResult{CallId: id}}})
		c.Trim()
		if len(changes) != 1 || changes[0].Item.Call.Proposal.GetTitle() != "kept" || len(c.Items)+len(c.calls) > 0 {
			t.Fatalf("call %d gave %v, and left %d items and %d calls", i, changes, len(c.Items), len(c.calls))
		}
	}
}

// A new kind of event needs a case, so that every client learns what it means.
func TestTheTableHasEveryKindOfEvent(t *testing.T) {
	kinds := new(v1.RunStreamEvent).ProtoReflect().Descriptor().Oneofs().ByName("event")
	seen := map[any]bool{}
	for _, tc := range cases(t) {
		_, events := tc.begin(t)
		for _, e := range events {
			seen[e.ProtoReflect().WhichOneof(kinds)] = true
		}
	}
	for i := range kinds.Fields().Len() {
		if kind := kinds.Fields().Get(i); !seen[kind] {
			t.Errorf("no case has a %s event", kind.Name())
		}
	}
}

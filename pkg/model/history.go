package model

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

const (
	continueText    = "Continue."
	interruptedText = "The call was interrupted, and its outcome is unknown."
	noOutputText    = "(no output)"
)

// item is a Part that is fit to send. A call's WireID and a result's CallID
// hold the id that goes on the wire.
type item struct {
	Part
	from *ItemRef // nil for what repair made up
}

// turn is a Message that is fit to send.
type turn struct {
	role  Role
	items []item
}

// historyRules says what one model accepts.
type historyRules struct {
	model          string // "provider/model"
	images         bool
	maxImageBytes  int  // zero for no limit
	signedThinking bool // thinking goes back only with its Replay
	uniqueIDs      bool // in the whole history, and in plain characters
	shortIDs       bool
	// stale says whether the provider has refused this Replay before.
	stale func(json.RawMessage) bool
}

// repair turns any history into one that every protocol accepts: turns that
// alternate, starting and ending with the user's; no empty turn or text; each
// call answered once, at the start of the next turn. Appending to a history
// leaves the repair of what came before unchanged, so caches go on hitting.
func repair(messages []Message, rules historyRules) []turn {
	r := repairer{historyRules: rules, used: map[string]bool{}, results: map[string][]item{}}
	for i, m := range messages {
		for j, p := range m.Parts {
			if p.Kind == ResultPart && p.Result != nil {
				r.results[p.Result.CallID] = append(r.results[p.Result.CallID], item{p, &ItemRef{i, j}})
			}
		}
	}
	for i, m := range messages {
		if m.Role == Assistant {
			r.addAssistant(i, m)
		} else {
			r.addUser(i, m)
		}
	}
	r.endWithUser()
	return r.turns
}

type repairer struct {
	historyRules
	turns   []turn
	used    map[string]bool   // wire ids
	results map[string][]item // not yet placed, by Palyra's call id
}

func (r *repairer) add(role Role, items ...item) {
	switch last := len(r.turns) - 1; {
	case len(items) == 0:
	case last >= 0 && r.turns[last].role == role:
		r.turns[last].items = append(r.turns[last].items, items...)
	default:
		r.turns = append(r.turns, turn{role, items})
	}
}

func (r *repairer) endWithUser() {
	if len(r.turns) == 0 || r.turns[len(r.turns)-1].role != User {
		r.add(User, item{Part: Part{Text: continueText}})
	}
}

// addUser leaves results out: each was placed after its call, or has none.
func (r *repairer) addUser(i int, m Message) {
	for j, p := range m.Parts {
		switch {
		case p.Kind == TextPart && !blank(p.Text):
			r.add(User, item{Part{Text: p.Text}, &ItemRef{i, j}})
		case p.Kind == ImagePart && p.Image != nil:
			if note := r.imageNote(*p.Image); note != "" {
				p = Part{Text: note}
			}
			r.add(User, item{p, &ItemRef{i, j}})
		}
	}
}

func (r *repairer) addAssistant(i int, m Message) {
	own := m.Model == r.model
	if !r.uniqueIDs {
		clear(r.used)
	}
	var items, answers []item
	for j, p := range m.Parts {
		if !own || !isObject(string(p.Replay)) || r.stale(p.Replay) {
			p.Replay = nil
		}
		switch {
		case p.Kind == TextPart && !blank(p.Text):
		case p.Kind == ThinkingPart && own && (p.Replay != nil || !r.signedThinking):
		case p.Kind == CallPart && p.Call != nil:
			p.Call = r.call(*p.Call, own)
			answers = append(answers, r.answer(p.Call, i))
		default:
			continue
		}
		items = append(items, item{p, &ItemRef{i, j}})
	}
	for len(items) > 0 && items[len(items)-1].Kind == ThinkingPart {
		items = items[:len(items)-1] // thinking must lead to something
	}
	if len(items) > 0 {
		r.endWithUser()
		r.add(Assistant, items...)
		r.add(User, answers...)
	}
}

// call gives a provider its own id back, since some parse it, and makes one for any other.
func (r *repairer) call(c ToolCall, own bool) *ToolCall {
	c.Name = wireName(c.Name)
	if !isObject(string(c.Input)) {
		c.Input = json.RawMessage("{}")
	}
	if !own || r.uniqueIDs && c.WireID != plainName(c.WireID) ||
		r.shortIDs && (len(c.WireID) != 9 || c.WireID != plainName(c.WireID) || strings.ContainsAny(c.WireID, "_-")) {
		c.WireID = ""
	}
	for seed := c.ID; c.WireID == "" || r.used[c.WireID]; seed += "+" {
		if c.WireID = "call_" + digest(seed, 24); r.shortIDs {
			c.WireID = digest(seed, 9)
		}
	}
	r.used[c.WireID] = true
	return &c
}

// answer takes the first result that follows the call, however late it came.
func (r *repairer) answer(c *ToolCall, callAt int) item {
	found := r.results[c.ID]
	at := slices.IndexFunc(found, func(it item) bool { return it.from.Message >= callAt })
	if at < 0 {
		text := cmp.Or(c.Malformed, interruptedText)
		return item{Part: Part{Kind: ResultPart, Result: &ToolResult{CallID: c.WireID, Text: text, IsError: true}}}
	}
	r.results[c.ID] = found[at+1:]
	given := found[at].Result
	result := ToolResult{CallID: c.WireID, Text: given.Text, IsError: given.IsError}
	for _, image := range given.Images {
		if note := r.imageNote(image); note != "" {
			result.Text += "\n" + note
		} else {
			result.Images = append(result.Images, image)
		}
	}
	if blank(result.Text) {
		if result.Text = noOutputText; len(result.Images) > 0 {
			result.Text = "(see the image)"
		}
	}
	return item{Part{Kind: ResultPart, Result: &result}, found[at].from}
}

// imageNote is what the model reads in place of an image that it cannot be sent, or "".
func (r *repairer) imageNote(image Image) string {
	switch {
	case !r.images:
		return "[An image was left out: this model cannot see images.]"
	case len(image.Data) == 0 || !slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, image.MediaType):
		return "[An image was left out: it is empty, or not PNG, JPEG, GIF or WebP.]"
	case r.maxImageBytes > 0 && len(image.Data) > r.maxImageBytes:
		return fmt.Sprintf("[An image was left out: it is over the limit of %d bytes (MaxAnthropicImageBytes).]", r.maxImageBytes)
	}
	return ""
}

func blank(s string) bool { return strings.TrimSpace(s) == "" }

func digest(s string, length int) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:])[:length]
}

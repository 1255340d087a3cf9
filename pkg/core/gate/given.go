package gate

import (
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/egress"
	"github.com/palyra/palyra/pkg/safety/policy"
	"github.com/palyra/palyra/pkg/store/journal"
	"github.com/palyra/palyra/pkg/tool"
)

// given reports whether fetching a URL can carry out nothing that the model put in it, because the user, a page
// or a search result gave it word for word; or whether the user has allowed its host in this session.
// The journal is the only record of that, so the answer is the same after a restart.
func (g *Gate) given(ctx context.Context, s *Scope, h effect.Host) bool {
	u, err := url.Parse(h.URL)
	if err != nil || h.URL == "" {
		return false
	}
	for _, session := range slices.Compact([]ids.ID{s.Owner, s.Env.Session}) {
		t := trail{
			host: u.Host, name: u.Hostname(), address: addressOf(u), calls: map[ids.ID]outsideCall{},
			// A sub-task's prompt is a model's words.
			byUser: session == s.Owner,
			read: func(name string) string {
				data, _ := g.Artifacts.Read(session, name) // one that is gone gives no URL
				return string(data)
			},
		}
		found := false
		_ = g.Journal.Read(ctx, journal.Range{Session: session, Class: journal.Conversation}, func(e *v1.JournalEvent) bool {
			found = t.gives(e)
			return !found
		}) // if it cannot be read, the user is asked
		if found {
			return true
		}
	}
	return false
}

// addressOf returns a URL as people write it: with no scheme, and no slash at its end.
func addressOf(u *url.URL) string {
	_, address, _ := strings.Cut(u.String(), "://")
	return strings.TrimSuffix(address, "/")
}

// A trail follows one URL through a session, oldest event first.
type trail struct {
	host, name, address string
	byUser              bool
	read                func(artifact string) string

	calls map[ids.ID]outsideCall
	// planted means that the model has sent this URL, or its host, to somewhere that may echo it.
	// From then on a page that shows it proves nothing.
	planted bool
	// local means that the browser is on a private address, whose pages a command may have written.
	local bool
}

// outsideCall is a call to the web or to an MCP server.
type outsideCall struct {
	host string
	// vouches means that its result is a public page or a search result.
	vouches bool
	// leaves means that it takes the browser to a public address, and enters to a private one.
	leaves, enters bool
}

// gives takes in the next event, and reports whether that settles it.
func (t *trail) gives(e *v1.JournalEvent) bool {
	for _, part := range e.GetMessage().GetParts() {
		if call := part.GetCall(); call != nil {
			t.note(call)
		}
	}
	switch event := e.Event.Event.(type) {
	case *v1.RunStreamEvent_Prompt:
		if !t.byUser || event.Prompt.GetOrigin().GetAutomatic() {
			return false
		}
		return t.isIn(event.Prompt.Text) || slices.ContainsFunc(event.Prompt.Attachments, func(a *v1.Attachment) bool {
			return strings.HasPrefix(a.MediaType, "text/") && t.isIn(t.read(a.Artifact))
		})
	case *v1.RunStreamEvent_ToolDecision:
		d := event.ToolDecision
		return d.Allowed && d.ApprovalId != nil && d.Rule == policy.RuleNewHost && t.calls[ids.Of(d.CallId)].host == t.host
	case *v1.RunStreamEvent_ToolResult:
		r := event.ToolResult
		c := t.calls[ids.Of(r.CallId)]
		t.local = c.enters || t.local && (!c.leaves || r.Failed)
		if !r.Untrusted || r.Failed || t.planted || !c.vouches {
			return false
		}
		return t.isIn(r.Text) || r.Artifact != "" && t.isIn(t.read(r.Artifact))
	}
	return false
}

func (t *trail) note(call *v1.ModelCall) {
	name, input := tool.Unwrap(call.Tool, json.RawMessage(call.Input))
	var in struct {
		URL          string
		AllowPrivate bool `json:"allow_private"`
	}
	_ = json.Unmarshal(input, &in) // most calls have neither
	var c outsideCall
	if u, err := egress.ParseURL(in.URL); err == nil {
		c.host = u.Host
		_, loopback := egress.LoopbackPort(egress.Destination(u))
		in.AllowPrivate = in.AllowPrivate || loopback // the agent's own app needs no flag
	}
	said := plain(input)
	switch {
	case name == "web_fetch" || strings.HasPrefix(name, "browser_"):
		if name == "browser_navigate" {
			c.enters = in.AllowPrivate
			c.leaves = !in.AllowPrivate
			t.local = t.local || c.enters
		}
		c.vouches = !in.AllowPrivate && (name == "web_fetch" || c.leaves || !t.local)
		t.planted = t.planted || c.host != t.host && strings.Contains(said, t.name)
	case strings.HasPrefix(name, "mcp_"):
		c.vouches = strings.Contains(name, "search") || strings.Contains(name, "fetch")
		t.planted = t.planted || strings.Contains(said, strings.ToLower(unescaped(t.address)))
	default:
		return
	}
	t.calls[ids.Of(call.Id)] = c
}

// plain returns a call's arguments as a server would read them, in lower case.
func plain(input json.RawMessage) string {
	var value any
	if json.Unmarshal(input, &value) == nil {
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(value) // it came from JSON
		input = json.RawMessage(text.String())
	}
	return strings.ToLower(unescaped(unescaped(string(input))))
}

// unescaped undoes the percent escapes in text, and passes over a % that starts none.
func unescaped(text string) string {
	pieces := strings.Split(text, "%")
	for i := 1; i < len(pieces); i++ {
		code := pieces[i][:min(2, len(pieces[i]))]
		char, err := url.PathUnescape("%" + code)
		if err != nil {
			char = "%" + code
		}
		pieces[i] = char + pieces[i][len(code):]
	}
	return strings.Join(pieces, "")
}

// isIn reports whether text has the whole URL, and not a longer one that begins or ends like it.
func (t *trail) isIn(text string) bool {
	const (
		bounds      = " \t\r\n\"'`<>()[]{}|*"
		punctuation = "/.,;:!?"
	)
	for _, address := range slices.Compact([]string{t.address, unescaped(t.address)}) {
		for at := 0; ; {
			i := strings.Index(text[at:], address)
			if i < 0 {
				break
			}
			before := text[:at+i]
			at += i + len(address)
			after := strings.TrimLeft(text[at:], punctuation)
			starts := before == "" || strings.HasSuffix(before, "://") || strings.IndexByte(bounds, before[len(before)-1]) >= 0
			if starts && (after == "" || after[0] >= 0x80 || strings.IndexByte(bounds+"#", after[0]) >= 0) {
				return true
			}
		}
	}
	return false
}

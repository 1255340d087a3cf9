// Package ntfy publishes notices to a topic of ntfy.
//
// A button posts its key to a second topic, which the daemon reads, so no port is opened. Whoever can read
// a message can press its buttons, so there are buttons only while the server keeps strangers out of the topic.
package ntfy

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"
	"unicode/utf8"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/server/channel/carrier"
	"github.com/palyra/palyra/pkg/server/channel/markup"
)

// PublicServer is where a topic is, unless the user names a server.
const PublicServer = "https://ntfy.sh"

const (
	// messageBytes leaves room, under ntfy's 4,096, for the notes on where to read the rest and to answer.
	messageBytes = 3800
	mostActions  = 3
	replySuffix  = "-replies"
	// topicBytes is ntfy's limit, less room for that suffix.
	topicBytes = 64 - len(replySuffix)
)

// TopicURL returns the address of a topic on a server. With no topic it takes the one that
// the server's address ends in, or else makes one that nobody can guess.
func TopicURL(server *url.URL, topic string) (string, error) {
	base := strings.TrimRight(server.String(), "/")
	if topic == "" && strings.Trim(server.Path, "/") != "" {
		cut := strings.LastIndexByte(base, '/')
		base, topic = base[:cut], base[cut+1:]
	}
	if topic == "" {
		topic = "palyra-" + strings.ToLower(rand.Text())
	}
	const allowed = "abcdefghijklmnopqrstuvwxyz0123456789-_"
	if len(topic) > topicBytes || strings.Trim(strings.ToLower(topic), allowed) != "" {
		return "", fault.Invalid("a topic is at most %d letters, digits, - and _; choose another, or give none to have one made", topicBytes)
	}
	if server.User != nil || server.RawQuery != "" {
		return "", fault.Invalid("give the server's plain address, and an access token (`ntfy token add`) on standard input, with --token-stdin")
	}
	return base + "/" + topic, nil
}

// Topic is a carrier.Listener.
type Topic struct {
	carrier.Settings
	via http.RoundTripper
	// offered wakes a listener that was not let in, once buttons have been sent.
	offered chan struct{}
}

// New returns the topic at s.URL.
func New(s carrier.Settings, via http.RoundTripper) *Topic {
	return &Topic{Settings: s, via: via, offered: make(chan struct{}, 1)}
}

func (t *Topic) replies() string { return t.URL + replySuffix }

func (t *Topic) signedIn() http.Header {
	if t.Token == "" {
		return nil
	}
	return http.Header{"Authorization": {"Bearer " + t.Token}}
}

func (t *Topic) request(ctx context.Context, method, address string, header http.Header, body io.Reader) error {
	res, err := carrier.Do(ctx, t.via, method, address, header, body) //nolint:bodyclose // Verdict closes it
	if err != nil {
		return err
	}
	err = carrier.Verdict(res)
	if refusal, ok := errors.AsType[*carrier.Refusal](err); ok {
		var said struct{ Error string }
		if json.Unmarshal([]byte(refusal.Reason), &said) == nil && said.Error != "" {
			refusal.Reason = said.Error
		}
		if isShutOut(err) {
			refusal.Reason += "; the topic needs an access token that may read and write it (`ntfy token add`, then --token-stdin)"
		}
	}
	return err
}

func isShutOut(err error) bool {
	refusal, ok := errors.AsType[*carrier.Refusal](err)
	return ok && (refusal.Status == http.StatusUnauthorized || refusal.Status == http.StatusForbidden)
}

// Check finds whether the topic can be used, and whether its questions get buttons.
func (t *Topic) Check(ctx context.Context) (carrier.Facts, error) {
	facts := carrier.Facts{Address: carrier.Host(t.URL), Notes: []string{"In the ntfy app, subscribe to " + t.URL}}
	err := t.request(ctx, http.MethodGet, t.URL+"/auth", t.signedIn(), nil)
	if err != nil {
		return facts, err
	}
	why, err := t.whyNoButtons(ctx)
	if why != "" {
		facts.Notes = append(facts.Notes, "Questions come with a link to the console, and no buttons: "+why)
	}
	return facts, err
}

// whyNoButtons returns "" if only trusted people can see a button, and pressing one works.
func (t *Topic) whyNoButtons(ctx context.Context) (string, error) {
	replies := path.Base(t.replies())
	err := t.request(ctx, http.MethodGet, t.URL+"/auth", nil, nil)
	if err == nil {
		return "whoever knows this topic's name can read it.", nil
	} else if !isShutOut(err) {
		return "", err
	}
	err = t.request(ctx, http.MethodGet, t.replies()+"/auth", t.signedIn(), nil)
	if isShutOut(err) {
		return fmt.Sprintf("the token may not read their answers. On the server, run `ntfy access USER %s read-only`.", replies), nil
	} else if err != nil {
		return "", err
	}
	// A button carries no token, since every phone would then hold it. Its key is what counts.
	err = t.request(ctx, http.MethodPost, t.replies()+"?cache=no&firebase=no", nil, strings.NewReader("probe"))
	if isShutOut(err) {
		return fmt.Sprintf("a phone could not post its answer. On the server, run `ntfy access everyone %s write-only`.", replies), nil
	}
	return "", err
}

// Pace keeps well inside ntfy's default limit, since a question takes several requests.
func (*Topic) Pace(string) carrier.Pace { return carrier.Pace{Burst: 20, Interval: 5 * time.Second} }

// Parts sends plain text. As Markdown, an image in an answer would make a reader's browser fetch its address.
func (t *Topic) Parts(m *v1.OutgoingMessage) (parts []carrier.Part) {
	pieces, whole := markup.Render("", m.Content.Text).Split(messageBytes, MaxParts, utf8.RuneLen)
	if len(pieces) == 0 {
		pieces = []markup.Text{{Plain: m.Content.Title}}
	}
	for i, piece := range pieces {
		n := notification{title: m.Content.Title, body: piece.Plain, link: m.Content.Url}
		if i == len(pieces)-1 {
			n.question = m.Content.Approval.GetApprovalId().GetUlid()
		}
		if len(pieces) > 1 {
			n.title += fmt.Sprintf(" (%d/%d)", i+1, len(pieces))
		}
		switch {
		case i < len(pieces)-1:
		case whole:
			n.buttons = m.Buttons
		default: // nobody should allow what they could not read to its end
			n.body += fmt.Sprintf("\n\n[The rest is in the console, and in `palyra sessions show %s`.]", m.Content.SessionId.GetUlid())
		}
		parts = append(parts, func(ctx context.Context) error { return t.publish(ctx, n) })
	}
	return parts
}

type notification struct {
	title, body, link string
	// question is the id of the approval that it asks for, if any.
	question string
	buttons  []*v1.ChannelButton
}

type action struct {
	Action string `json:"action"`
	Label  string `json:"label"`
	URL    string `json:"url"`
	Body   string `json:"body,omitempty"`
	Clear  bool   `json:"clear,omitempty"`
}

func (t *Topic) publish(ctx context.Context, n notification) error {
	query := url.Values{"title": {n.title}}
	if n.link != "" && !access.IsLoopback(carrier.Host(n.link)) { // on a phone, a tap would open a page that is not there
		query.Set("click", n.link)
	}
	if n.question != "" {
		query.Set("priority", "high")
	}
	actions, err := t.actions(ctx, n)
	if err != nil {
		return err
	}
	if n.question != "" && len(actions) == 0 {
		n.body += fmt.Sprintf("\n\n[Answer in the console, or on Palyra's machine: `palyra approvals show %s`.]", n.question)
		actions = []action{{Action: "view", Label: "Answer in the console", URL: n.link}}
	}
	if len(actions) > 0 {
		encoded, _ := json.Marshal(actions) // they are strings
		query.Set("actions", string(encoded))
	}
	return t.request(ctx, http.MethodPost, t.URL+"?"+query.Encode(), t.signedIn(), strings.NewReader(n.body))
}

// actions returns the buttons that may be shown. It asks the server each time whether the topic is private, since that can change.
func (t *Topic) actions(ctx context.Context, n notification) (all []action, _ error) {
	if len(n.buttons) > 0 && t.Token != "" {
		why, err := t.whyNoButtons(ctx)
		if err != nil {
			return nil, err
		}
		for _, b := range n.buttons[:min(len(n.buttons), mostActions)] {
			if why == "" {
				all = append(all, action{Action: "http", Label: b.Label, URL: t.replies() + "?firebase=no", Body: b.Key, Clear: true})
			}
		}
	}
	if len(all) > 0 {
		select {
		case t.offered <- struct{}{}:
		default:
		}
	}
	return all, nil
}

package gate

import (
	"context"
	"errors"
	"net/url"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
)

func said(text string) []*v1.JournalEvent {
	return []*v1.JournalEvent{{Event: &v1.RunStreamEvent{Event: &v1.RunStreamEvent_Prompt{Prompt: &v1.MessageEnvelope{Text: text}}}}}
}

func got(tool, input, text string) []*v1.JournalEvent {
	call := &v1.ModelCall{Id: ids.New().Proto(), Tool: tool, Input: input}
	result := &v1.ToolResult{CallId: call.Id, Text: text, Untrusted: tool != "shell"}
	return []*v1.JournalEvent{
		{Event: new(v1.RunStreamEvent), Message: &v1.ModelMessage{Parts: []*v1.ModelPart{{Part: &v1.ModelPart_Call{Call: call}}}}},
		{Event: &v1.RunStreamEvent{Event: &v1.RunStreamEvent_ToolResult{ToolResult: result}}},
	}
}

func TestAURLIsGivenOnlyWordForWordAndNotByAnEcho(t *testing.T) {
	const link, docs = "https://a.test/p?q=1", `{"url":"https://docs.test/"}`
	for name, c := range map[string]struct {
		url    string
		events []*v1.JournalEvent
		want   bool
	}{
		"by the user":         {link, said("See " + link + "."), true},
		"with no scheme":      {"https://a.test/", said("what is on a.test?"), true},
		"by a page":           {link, got("web_fetch", docs, "[next]("+link+"#top)"), true},
		"by a search":         {link, got("mcp_web_search", `{"query":"site:a.test p"}`, `"`+link+`"`), true},
		"with more in it":     {link + "&row=ann", said(link), false},
		"a part of one":       {"https://a.test/p", said(link), false},
		"the end of a host":   {"https://a.test", said("https://data.test"), false},
		"the start of a host": {"https://a.te", said(link), false},
		"by a command":        {link, got("shell", `{}`, link), false},
		"by a sub-task":       {link, got("delegate", `{}`, link), false},
		"by a local page":     {link, got("web_fetch", `{"url":"http://localhost/","allow_private":true}`, link), false},
		"echoed by a search":  {link, got("mcp_web_search", `{"query":"https:\/\/a.test\/p?q=1"}`, link), false},
		"echoed by a page":    {link, got("web_fetch", `{"url":"https://docs.test/?q=%2561.test"}`, link), false},
		"echoed a step later": {link, append(got("browser_navigate", `{"url":"https://docs.test/#a.test"}`, ""),
			got("browser_observe", `{}`, link)...), false},
	} {
		u, _ := url.Parse(c.url)
		trail := trail{host: u.Host, name: u.Hostname(), address: addressOf(u), byUser: true, calls: map[ids.ID]outsideCall{}}
		given := false
		for _, e := range c.events {
			given = given || trail.gives(e)
		}
		if given != c.want {
			t.Errorf("%s: got %v", name, given)
		}
	}
}

func TestAnAbortDoesNotWaitForWorkThatIsDeafToIt(t *testing.T) {
	aborted, never := errors.New("aborted"), make(chan struct{})
	defer close(never)
	ctx, abort := context.WithCancelCause(t.Context())
	_, err := abandoning(ctx, func() (int, error) {
		abort(aborted)
		<-never
		return 0, nil
	})
	if !errors.Is(err, aborted) {
		t.Errorf("got %v", err)
	}
}

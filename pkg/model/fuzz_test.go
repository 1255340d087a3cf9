package model

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/palyra/palyra/pkg/store/config"
)

// decodeStream returns the answer in a body, and an account of all that came of reading it.
func decodeStream(t *testing.T, proto protocol, body io.Reader) (*Response, string) {
	var account strings.Builder
	target := newTarget(endpoint{router: NewRouter(RouterConfig{}), protocol: proto, base: &url.URL{Host: "a.test"}}, "m", Info{}, config.Profile{})
	a := &attempt{target: target, prompt: target.prepare(request()), pulse: new(pulse)}
	a.draft.emit = func(e Event) { fmt.Fprintf(&account, "%v %q\n", e.Kind, e.Text) }
	a.expect(DefaultProgressTimeout, "", "")
	failure := a.read(t.Context(), body)
	if a.deadline.Stop(); failure != nil {
		origins{{nil}}.find(failure.said)
		return nil, account.String() + failure.Message
	}
	resp := a.draft.response(target.name, nil)
	if next, _ := proto.encode(target.prepare(followUp(resp))); !isObject(string(next)) {
		t.Errorf("%T cannot send back what it read", proto)
	}
	return resp, account.String() + outline(resp)
}

func FuzzStreamIsTheSameHoweverItIsCut(f *testing.F) {
	f.Add(whole(content("<think>a</think>"), content("<function=read><parameter=n>1</parameter></function>")).Body)
	f.Add(whole(fragment(`{"index":0,"id":"1","function":{"name":"read","arguments":"{}"},"extra_content":{}}`), delta(`"reasoning_details":[{"text":"a"},{"text":"b"}]`)).Body)
	f.Add(stream(`{"type":"content_block_start","content_block":{"type":"tool_use","name":"a"}}`, `{"type":"message_stop"}`).Body)
	f.Add(stream(`{"type":"content_block_start","index":0,"content_block":{"type":"text"}}`, `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"é"}}`, `{"type":"message_stop"}`).Body)
	f.Add(stream(`{"type":"response.completed","response":{"output":[{"type":"reasoning","summary":[],"encrypted_content":"e"},{"type":"function_call","name":"a"}]}}`).Body)
	f.Add(`{"message":{"content":"a","tool_calls":[{"function":{"name":"read","arguments":{}}}]}}` + "\n" + `{"done":true,"done_reason":"stop"}`)
	f.Add("0")
	f.Add("event: error\ndata: [{\"error\":{\"message\":\"messages.0.content.9\"}}]\n\n")
	f.Fuzz(func(t *testing.T, body string) {
		for _, proto := range []protocol{anthropic{}, responses{}, chat{}, ollama{}} {
			resp, want := decodeStream(t, proto, strings.NewReader(body))
			_, got := decodeStream(t, proto, iotest.OneByteReader(strings.NewReader(body)))
			equal(t, "a byte at a time", got, want)
			if !strings.Contains(body, "\r") {
				_, got = decodeStream(t, proto, strings.NewReader(strings.ReplaceAll(body, "\n", "\r\n")))
				equal(t, "with CRLF", got, want)
			}
			if resp == nil {
				continue
			}
			for _, part := range resp.Message.Parts {
				if part.Call != nil && (!isObject(string(part.Call.Input)) || part.Call.Name == "" || resp.Stop != StopTools) {
					t.Errorf("the call %+v cannot be run", part.Call)
				}
			}
		}
	})
}

func FuzzTagsAreFoundHoweverTheTextIsCut(f *testing.F) {
	for _, seed := range []string{
		" <think>a</think>\n\nb <tool_call>{\"name\":\"read\",\"arguments\":{}}</tool_call>", `{ "name": "list", "parameters": {} }`,
		"<function=read><parameter=n>1</parameter></function>", "a</think>b", "<think>a", "a <tool",
	} {
		f.Add(seed, uint8(0))
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		split := func(size int) string {
			s := contentSplitter{draft: &draft{emit: func(Event) {}}, tools: request().Tools}
			for i := 0; i < len(text); i += size {
				s.feed(text[i:min(i+size, len(text))])
			}
			_ = s.finish()
			return outline(s.response("m", s.tools))
		}
		want := split(len(text))
		if got := split(1 + int(size)); got != want {
			t.Errorf("%q in pieces of %d gave %q, and whole %q", text, 1+int(size), got, want)
		}
		if !strings.ContainsAny(text, "<{") {
			equal(t, "plain text", want, text)
		}
	})
}

func FuzzAnErrorBodyIsClassifiedWithinItsStatus(f *testing.F) {
	f.Add(uint16(29), `[{"error":{"message":"slow","code":429}}]`, "1e400")
	f.Add(uint16(0), `{"error":"messages.0.content.1 is bad"}`, "Wed, 21 Oct 2015 07:28:00 GMT")
	f.Fuzz(func(t *testing.T, code uint16, body, wait string) {
		status := 400 + int(code)%200
		e := statusError(status, http.Header{"Retry-After": {wait}}, body)
		origins{{nil}}.find(e.said)
		if e.wait < 0 || !strings.Contains(e.Message, strconv.Itoa(status)) || status == http.StatusTooManyRequests && !e.limited && e.Kind != Quota {
			t.Errorf("%d with %q and the wait %q gave %+v", status, body, wait, e)
		}
	})
}

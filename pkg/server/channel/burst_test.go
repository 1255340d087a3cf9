package channel

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/server/channel/carrier"
	"github.com/palyra/palyra/pkg/store/artifact"
)

// reader takes down each prompt as its text and the number of its attachments.
type reader struct {
	Messenger
	prompts []string
}

func (r *reader) Hear(_ context.Context, _ http.RoundTripper, _ *v1.ChatPlace, req *v1.RunRequest) (string, error) {
	r.prompts = append(r.prompts, fmt.Sprintf("%s+%d", req.Message.Text, len(req.Message.Attachments)))
	return "", nil
}

// shelf has files that are as large as their names say.
type shelf struct{ carrier.Chatter }

func (shelf) Download(_ context.Context, file string) ([]byte, error) {
	var size int
	_, err := fmt.Sscan(file, &size)
	return make([]byte, size), err
}

func TestWhatIsSentWithOneTapIsOnePrompt(t *testing.T) {
	type message = v1.IncomingMessage
	photo := func(album, caption string, size int) *message {
		return &message{Album: album, Text: caption, Files: []*v1.Attachment{{Artifact: fmt.Sprint(size)}}}
	}
	forward := func(second int64) *message {
		return &message{Forwarded: true, Quotes: []*v1.Attachment{{Data: []byte("theirs")}}, SendTime: &timestamppb.Timestamp{Seconds: second}}
	}
	page := strings.Repeat("ž", cutUnits)
	var flood []*message
	for range artifact.MaxCount + 1 {
		flood = append(flood, forward(0))
	}
	for name, c := range map[string]struct {
		messages   []*message
		want, said string
	}{
		"words and more words":       {[]*message{{Text: "a"}, {Text: "b"}}, "a+0 b+0", ""},
		"a text that the app cut up": {[]*message{{Text: page}, {Text: page}, {Text: "end"}, {Text: "b"}}, page + "\n\n" + page + "\n\nend+0 b+0", ""},
		"words after a long text":    {[]*message{{Text: page}, {Text: "b", SendTime: &timestamppb.Timestamp{Seconds: 60}}}, page + "+0 b+0", ""},
		"an album":                   {[]*message{photo("x", "", 1), {Text: "b", Chat: "2"}, photo("x", "compare", 1)}, "b+0 compare+2", ""},
		"two albums":                 {[]*message{photo("x", "a", 1), photo("y", "b", 1), photo("y", "", 1)}, "a+1 b+2", ""},
		"an album with a film":       {[]*message{photo("x", "a", 1), {Album: "x", Problem: "No films"}, photo("x", "", 1)}, "a+2", "No "},
		"an album that is too large": {[]*message{photo("x", "", MaxFilesBytes), photo("x", "", 1)}, "", "Tha"},
		"a comment and its forwards": {[]*message{{Text: "sum up"}, forward(1), forward(1), {Text: "b"}}, "sum up+2 b+0", ""},
		"a forward that came later":  {[]*message{{Text: "a"}, forward(60)}, "a+0 +1", ""},
		"a command and a forward":    {[]*message{{Text: "/new"}, forward(0)}, "/new+0 +1", ""},
		"more than a prompt takes":   {flood, fmt.Sprintf("+%d +1", artifact.MaxCount), ""},
	} {
		t.Run(name, func(t *testing.T) {
			w, r := newWorld(t), new(reader)
			w.cfg.Messenger = r
			l := w.line("bot")
			l.connected = shelf{must(l.chatter(t.Context()))}
			hear := func(after time.Duration) {
				w.now = w.now.Add(after)
				for must(l.hearNext(t.Context())).Equal(w.now) {
					l.working.Wait()
				}
			}
			for _, m := range c.messages {
				if m.Chat == "" {
					m.Chat = "1"
				}
				m.Key, m.Person = string(ids.New()), &v1.ChannelPeer{Key: m.Chat}
				must(0, (&ear{line: l}).Message(t.Context(), m))
				hear(commentPause / 2)
			}
			hear(burstPause)
			if strings.Join(r.prompts, " ") != c.want {
				t.Errorf("the prompts are %q, want %q", r.prompts, c.want)
			}
			w.after(0, c.said)
		})
	}
}

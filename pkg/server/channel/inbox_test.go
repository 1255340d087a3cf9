package channel

import (
	"context"
	"net/http"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
)

// dying is a daemon that stops while it deals with a message, before or after its run has started.
type dying struct {
	Messenger
	Runs
	die    func()
	starts bool
	heard  []string
	runs   map[ids.ID]*v1.Run
}

func (d *dying) Hear(_ context.Context, _ http.RoundTripper, _ *v1.ChatPlace, req *v1.RunRequest) (string, error) {
	d.heard = append(d.heard, req.RunId.Ulid)
	if d.starts {
		d.runs[ids.Of(req.RunId)] = &v1.Run{SessionId: req.RunId}
	}
	d.die()
	return "", nil
}

func (d *dying) Get(_ context.Context, id ids.ID) (*v1.Run, error) {
	if d.runs[id] == nil {
		return nil, fault.NotFound("no run")
	}
	return d.runs[id], nil
}

func TestAMessageIsDealtWithOnceWhereverTheDaemonStops(t *testing.T) {
	for _, c := range []struct {
		text   string
		starts bool
		heard  int
		said   string
	}{
		{"hello", false, 2, ""},
		{"hello", true, 1, ""},
		{"/plan it", true, 1, ""},
		{"/undo", false, 1, "Pal"},
	} {
		w := newWorld(t)
		first, die := context.WithCancel(t.Context())
		d := &dying{die: die, starts: c.starts, runs: map[ids.ID]*v1.Run{}}
		w.cfg.Messenger, w.cfg.Runs = d, d
		l := w.line("bot")
		for _, ctx := range []context.Context{first, t.Context(), t.Context()} {
			must(0, (&ear{line: l}).Message(t.Context(), &v1.IncomingMessage{Key: "7", Chat: "1", Person: &v1.ChannelPeer{Key: "1"}, Text: c.text}))
			w.now = w.now.Add(commentPause)
			_, _ = l.hearNext(ctx)
			l.working.Wait()
		}
		if len(d.heard) != c.heard || d.heard[0] != d.heard[c.heard-1] {
			t.Errorf("%+v: heard under the ids %v", c, d.heard)
		}
		w.after(0, c.said)
	}
}

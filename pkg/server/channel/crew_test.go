package channel

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/server/channel/carrier"
	"github.com/palyra/palyra/pkg/store"
)

// slow starts a run for each message, and does not return until the test lets it.
type slow struct {
	Messenger
	Runs
	t     *testing.T
	w     *world
	l     *line
	began chan string
	// quick has it return at once.
	quick bool

	mu    sync.Mutex
	gates map[string]chan struct{}
	runs  map[ids.ID]string
}

func newSlow(t *testing.T) *slow {
	s := &slow{t: t, w: newWorld(t), began: make(chan string, 2*lookAhead), gates: map[string]chan struct{}{}, runs: map[ids.ID]string{}}
	s.w.cfg.Messenger, s.w.cfg.Runs = s, s
	s.l = s.w.line("bot")
	t.Cleanup(func() { s.l.working.Wait() })
	return s
}

func (s *slow) Hear(ctx context.Context, _ http.RoundTripper, _ *v1.ChatPlace, req *v1.RunRequest) (string, error) {
	gate := make(chan struct{})
	s.mu.Lock()
	s.gates[req.Message.Text], s.runs[ids.Of(req.RunId)] = gate, req.Message.Text
	s.mu.Unlock()
	s.began <- req.Message.Text
	if s.quick {
		return "", nil
	}
	select {
	case <-gate:
	case <-ctx.Done():
	}
	return "", nil
}

func (s *slow) Get(_ context.Context, id ids.ID) (*v1.Run, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.runs[id] == "" {
		return nil, fault.NotFound("no run")
	}
	return &v1.Run{SessionId: id.Proto()}, nil
}

// write sends texts to a topic, which is a chat of its own.
func (s *slow) write(topic int, texts ...string) {
	for _, text := range texts {
		m := &v1.IncomingMessage{Key: text, Chat: fmt.Sprint("1/", topic), Person: &v1.ChannelPeer{Key: "1"}, Text: text}
		must(0, (&ear{line: s.l}).Message(s.t.Context(), m))
	}
}

// takesUp takes all the steps that can be taken now, and checks which messages they begin.
func (s *slow) takesUp(ctx context.Context, want ...string) {
	s.t.Helper()
	var got []string
	for must(s.l.hearNext(ctx)).Equal(s.w.now) {
		got = append(got, <-s.began)
	}
	if !slices.Equal(got, want) {
		s.t.Fatalf("took up %q, want %q", got, want)
	}
}

// finish ends the job that a topic has for a text, and waits for the bell to say so.
func (s *slow) finish(topic int, text string) {
	s.mu.Lock()
	close(s.gates[text])
	s.mu.Unlock()
	for busy := true; busy; {
		<-s.l.incoming.bell
		chats, _ := s.l.incoming.atWork()
		busy = chats[fmt.Sprint("1/", topic)]
	}
}

func TestASlowMessageHoldsUpOnlyItsChat(t *testing.T) {
	s, ctx := newSlow(t), t.Context()
	for i := range lookAhead + 1 {
		s.write(1, fmt.Sprint("/a", i))
	}
	s.write(2, "words")
	s.write(3, "/b0", "/b1")
	s.takesUp(ctx, "/a0", "/b0") // the words wait for what they may be a comment on
	s.finish(3, "/b0")
	s.takesUp(ctx, "/b1")
	s.w.now = s.w.now.Add(commentPause)
	s.takesUp(ctx, "words")
	s.finish(1, "/a0")
	s.takesUp(ctx, "/a1")
}

func TestOnlySoManyChatsAreServedAtOnce(t *testing.T) {
	s, ctx := newSlow(t), t.Context()
	var texts []string
	for i := range MaxBusyChats + 2 {
		texts = append(texts, fmt.Sprint("/", i))
		s.write(i, texts[i])
	}
	s.write(0, "/again")
	s.takesUp(ctx, texts[:MaxBusyChats]...)
	s.finish(0, "/0")
	s.takesUp(ctx, texts[MaxBusyChats]) // the oldest, so a chat that writes much starves no other
}

func TestEachChatGoesOnWhereItWasWhenTheDaemonStopped(t *testing.T) {
	s := newSlow(t)
	s.write(1, "/a0", "/a1")
	s.write(2, "/b0", "/b1", "/b2")
	first, die := context.WithCancel(t.Context())
	s.takesUp(first, "/a0", "/b0")
	s.finish(2, "/b0")
	s.takesUp(first, "/b1")
	die()
	s.l.working.Wait()

	s.l = must(New(t.Context(), s.w.cfg)).line("bot")
	s.write(2, "/b0", "/b1") // the service delivers them again
	s.quick = true
	for must(s.l.hearNext(t.Context())).Equal(s.w.now) {
		s.l.working.Wait()
	}
	close(s.began)
	var got []string
	for text := range s.began {
		got = append(got, text)
	}
	if !slices.Equal(got, []string{"/a1", "/b2"}) || len(s.runs) != 5 {
		t.Errorf("took up %q, and the runs are %v", got, s.runs)
	}
}

// uploader sends a file only when the test lets it.
type uploader struct {
	carrier.Carrier
	gate chan struct{}
}

func (u uploader) Parts(m *v1.OutgoingMessage) []carrier.Part {
	if m.File == nil {
		return u.Carrier.Parts(m)
	}
	return []carrier.Part{func(ctx context.Context) error {
		select {
		case <-u.gate:
		case <-ctx.Done():
		}
		return ctx.Err()
	}}
}

func TestAFileOnItsWayHoldsUpOnlyItsChat(t *testing.T) {
	w := newWorld(t)
	w.cfg.Artifacts.Root = t.TempDir()
	l, gate, session := w.line("bot"), make(chan struct{}), ids.New()
	l.connected = uploader{must(l.carrier(t.Context())), gate}
	file := &v1.OutgoingMessage{
		Chat: "1", Person: "1", Content: &v1.Notice{Id: ids.New().Proto(), SessionId: session.Proto()},
		File: &v1.Attachment{Artifact: must(w.cfg.Artifacts.Put(session, "big.txt", []byte("big")))},
	}
	must(0, w.cfg.DB.Write(t.Context(), store.Lazy, func(tx *store.Tx) error { return w.cfg.enqueue(tx, "bot", file) }))
	w.post("bot:1", "a")
	w.post("bot:2", "b")
	w.after(0, "b")
	close(gate)
	l.working.Wait()
	w.after(0, "a")
}

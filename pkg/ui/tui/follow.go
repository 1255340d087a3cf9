package tui

import (
	"context"

	"connectrpc.com/connect"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/ui/chat"
	"github.com/palyra/palyra/pkg/ui/fold"
)

// transcriptPage is how many entries are loaded at a time.
const transcriptPage = 200

// link is the connection to the open session's events.
type link struct {
	stop context.CancelFunc
	// rewound is the cursor of the last rewind that caused a reload, so that meeting it again causes none.
	rewound      uint64
	loadingOlder bool
}

// enter shows the chat's session, with its draft.
func (a *app) enter() {
	a.switchDraft()
	a.link.rewound, a.palette.sources, a.status.Setting = 0, sources{}, chat.Setting{}
	a.show(newConversation())
	a.follow()
	a.refresh(true)
}

func (a *app) show(talk *conversation) {
	a.talk, a.view, a.find, a.link.loadingOlder = talk, viewport{}, nil, false
}

// follow loads the end of the session, and goes on with its events from exactly there.
func (a *app) follow() {
	if a.link.stop != nil {
		a.link.stop()
	}
	ctx, stop := context.WithCancel(a.ctx)
	a.link.stop = stop
	c := a.Chat
	if c.Session == "" {
		return
	}
	post := func(f func()) {
		a.post(func() {
			if ctx.Err() == nil { // else it is about a session that has been left
				f()
			}
		})
	}
	a.spawn(func() {
		talk, cursor, err := load(ctx, c)
		if err != nil {
			post(func() { a.lose(err) })
			return
		}
		post(func() {
			a.show(talk)
			a.markSeen()
			a.remember(talk.typed()) // a first run can end before its session is loaded
		})
		connected := func(up bool) { post(func() { a.setConnected(up) }) }
		for e, err := range c.Client.FollowSession(ctx, c.Session, cursor, connected) {
			if err != nil {
				post(func() { a.lose(err) })
				return
			}
			post(func() { a.receive(e) })
		}
	})
}

func load(ctx context.Context, c chat.Chat) (_ *conversation, cursor uint64, _ error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	page, err := c.Client.Sessions().GetTranscript(ctx, &v1.GetTranscriptRequest{Session: c.Session, PageSize: transcriptPage})
	if err != nil {
		return nil, 0, err
	}
	queued, err := c.Client.Gateway().ListRuns(ctx, &v1.ListRunsRequest{Session: c.Session, Queued: true, PageSize: chat.MaxListed})
	talk := conversationOf(page)
	talk.Queued = queued.GetRuns()
	return talk, page.Cursor, err
}

// lose handles the end of a session's events. What was being typed moves on to a new session.
func (a *app) lose(err error) {
	if connect.CodeOf(err) != connect.CodeNotFound {
		a.status.connection = offline
		a.fail(err)
		a.link.stop()
		a.link.stop = nil // the next call that works follows it again
		return
	}
	a.saver.flush()
	a.Files.Forget(a.Chat.Session)
	a.Chat.Session, a.composer.owner = "", ""
	a.Chat.Workspace, a.Chat.Origin = a.Chat.Project(), ""
	a.enter()
	a.say("That session was deleted. This is a new one.")
}

func (a *app) receive(e *v1.RunStreamEvent) {
	if e.GetRewind() != nil && e.Cursor > a.link.rewound {
		a.link.rewound = e.Cursor
		a.follow()
		return
	}
	for _, change := range a.talk.apply(e) {
		a.react(change)
	}
}

// react does what a change calls for, beyond drawing it.
func (a *app) react(change fold.Change) {
	added := func(kind fold.Kind) bool { return change.What == fold.Added && change.Item.Kind == kind }
	if client.Ended(change.Run.GetState()) {
		a.markSeen()
	}
	switch {
	case added(fold.Prompt):
		a.remember(a.talk.typed())
	case change.What == fold.Asked && a.settings.Bell:
		_ = a.Screen.Beep()
	case change.What == fold.RunChanged, change.What == fold.UsageChanged, added(fold.Summary):
		a.palette.sources.fresh = false
		a.refresh(false)
	}
}

// loadOlder puts the page before the first one above it, and leaves the reader in place.
func (a *app) loadOlder() {
	talk, token := a.talk, a.talk.older
	if token == "" || a.link.loadingOlder {
		return
	}
	a.link.loadingOlder = true
	a.ask(func(ctx context.Context, c *chat.Chat) (func(), error) {
		page, err := c.Client.Sessions().GetTranscript(ctx, &v1.GetTranscriptRequest{Session: c.Session, PageSize: transcriptPage, PageToken: token})
		return func() {
			if a.talk != talk {
				return
			}
			if a.link.loadingOlder = false; err == nil {
				added := talk.prepend(page)
				a.view.top.block += added
				a.find.afterLoad(a, added)
			}
		}, err
	})
}

package tui

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/gdamore/tcell/v2"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/ui/chat"
)

// boardInterval is how often the board is brought up to date while it is open.
const boardInterval = time.Second

// board is the screen of /status: all work that needs attention, and a key for each thing to do with it.
type board struct {
	items         []*v1.WorkItem
	loaded        bool
	selected, top int
	// alone says that it is all that the user came for, so closing it quits.
	alone bool
	// note is Markdown about what the last key did.
	note string
	// asked is the question that shows in full, and since when. A key answers no other.
	asked string
	since time.Time
}

func (a *app) openBoard(alone bool) {
	b := &board{alone: alone}
	a.dialog = b
	b.poll(a)
}

// isOpen also counts a board that is behind a page which it has opened.
func (b *board) isOpen(a *app) bool {
	p, ok := a.dialog.(*pager)
	return a.dialog == dialog(b) || ok && p.back == dialog(b)
}

func (b *board) poll(a *app) {
	if b.isOpen(a) {
		b.load(a, func() { a.after(boardInterval, func() { b.poll(a) }) })
	}
}

func (b *board) load(a *app, then func()) {
	a.ask(func(ctx context.Context, c *chat.Chat) (func(), error) {
		items, err := c.Work(ctx)
		return func() {
			if err != nil {
				b.note = client.Message(err)
			} else {
				b.fill(items)
			}
			then()
		}, nil
	})
}

// fill keeps the selection on its session, wherever that has moved.
func (b *board) fill(items []*v1.WorkItem) {
	was := b.current().GetSession().GetId().GetUlid()
	b.items = items
	b.loaded = true
	if at := slices.IndexFunc(items, func(it *v1.WorkItem) bool { return it.Session.Id.GetUlid() == was }); at >= 0 {
		b.selected = at
	}
	b.scroll(0)
}

func (b *board) current() *v1.WorkItem {
	if b.selected < len(b.items) {
		return b.items[b.selected]
	}
	return nil
}

func (b *board) scroll(rows int) { b.selected = max(0, min(b.selected+rows, len(b.items)-1)) }

func (b *board) key(a *app, e *tcell.EventKey) {
	b.note = ""
	it := b.current()
	letter := rune(0)
	if e.Key() == tcell.KeyRune {
		letter = e.Rune()
	}
	switch key := e.Key(); {
	case (key == tcell.KeyEscape || key == tcell.KeyCtrlC || letter == 'q') && b.alone:
		a.quit()
	case key == tcell.KeyEscape || key == tcell.KeyCtrlC || letter == 'q':
		a.dialog = nil
	case it == nil:
	case key == tcell.KeyEnter:
		b.attach(a, it)
	case letter == 'd':
		b.perform(a, it, "/diff session")
	case letter == 'a':
		b.perform(a, it, "/apply")
	case letter == 'x' && it.Stage == v1.WorkStage_WORK_STAGE_FINISHED:
		b.perform(a, it, "/discard")
	case letter == 'x':
		b.confirm(a, it, chat.Confirm{Question: "Stop it, and discard its work?", Preview: "The session is still at work.", Line: "/discard"})
	case (letter == 'y' || letter == 'n') && it.Approval != nil:
		b.answer(a, it, letter == 'y')
	default:
		b.scroll(map[tcell.Key]int{tcell.KeyUp: -1, tcell.KeyDown: 1, tcell.KeyPgUp: -10, tcell.KeyPgDn: 10}[key] + map[rune]int{'k': -1, 'j': 1}[letter])
	}
}

func (b *board) attach(a *app, it *v1.WorkItem) {
	a.dialog = nil
	open, _, _ := chat.Parse("/session")
	session := it.Session.Id.GetUlid()
	if it.Approval == nil || it.Run.State == v1.RunState_RUN_STATE_WAITING_APPROVAL {
		a.perform(open, session, "")
		return
	}
	// A sub-task in the background asks, and its parent does not show that while it works.
	a.ask(func(ctx context.Context, c *chat.Chat) (func(), error) {
		found, err := c.Client.Approvals().GetApproval(ctx, &v1.GetApprovalRequest{ApprovalId: it.Approval.ApprovalId})
		return func() { a.perform(open, cmp.Or(found.GetApproval().GetSessionId().GetUlid(), session), "") }, err
	})
}

// perform runs a command in an item's session, and stays here.
func (b *board) perform(a *app, it *v1.WorkItem, line string) {
	cmd, args, _ := chat.Parse(line)
	b.note = "Working…"
	a.ask(func(ctx context.Context, c *chat.Chat) (func(), error) {
		result, err := c.At(it.Session).Do(ctx, cmd, args)
		if err == nil && cmd.Name == "diff" {
			_, err = c.Client.Work().MarkSeen(ctx, &v1.MarkSeenRequest{Session: it.Session.Id.GetUlid()})
		}
		return func() {
			b.note = ""
			switch {
			case a.dialog != dialog(b):
			case err != nil:
				b.note = client.Message(err)
			case result.Confirm != nil:
				b.confirm(a, it, *result.Confirm)
			case strings.Contains(result.Text, "\n"):
				page := newPager(chat.Name(it.Session), result.Text)
				page.back = b
				a.dialog = page
			default:
				b.note = result.Text
				b.load(a, func() {})
			}
		}, nil
	})
}

func (b *board) confirm(a *app, it *v1.WorkItem, c chat.Confirm) {
	page := newPager(c.Question+"  "+chat.Name(it.Session), c.Preview)
	page.back = b
	page.confirm = func() {
		a.dialog = b
		b.perform(a, it, c.Line)
	}
	a.dialog = page
}

// answer decides a question that has been in sight, whole, for a moment. One that needs more room, or words, is answered in its session.
func (b *board) answer(a *app, it *v1.WorkItem, allow bool) {
	q := it.Approval
	switch {
	case b.asked != q.ApprovalId.GetUlid() || q.Question != nil && !q.Question.Plan:
		b.attach(a, it)
	case time.Since(b.since) >= armDelay:
		a.ask(func(ctx context.Context, c *chat.Chat) (func(), error) {
			_, err := c.Client.Approvals().DecideApproval(ctx, &v1.ToolApprovalResponse{ApprovalId: q.ApprovalId, Allow: allow})
			return func() {
				if err != nil {
					b.note = client.Message(err)
				}
				b.load(a, func() {})
			}, nil
		})
	}
}

func isBoard(d dialog) bool {
	_, ok := d.(*board)
	return ok
}

// markSeen takes the open session off the list of what has finished unseen, unless the board hides it.
func (a *app) markSeen() {
	if a.Chat.Session == "" || isBoard(a.dialog) {
		return
	}
	a.ask(func(ctx context.Context, c *chat.Chat) (func(), error) {
		_, _ = c.Client.Work().MarkSeen(ctx, &v1.MarkSeenRequest{Session: c.Session}) // it then stays listed
		return nil, nil
	})
}

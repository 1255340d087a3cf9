package tui

import (
	"context"
	"errors"
	"time"

	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/ui/chat"
)

const (
	// jobTimeout is long, because a summary waits for a model. Esc ends a job sooner.
	jobTimeout  = 10 * time.Minute
	callTimeout = time.Minute
)

// job is something typed that takes calls to the daemon. It works on a copy of
// the chat, and returns what to do on the screen afterwards.
type job struct {
	label string
	work  func(context.Context, *chat.Chat) (then func(), _ error)
	// typed, if set, goes back to the composer when the job fails.
	typed string
}

// jobs run one at a time, in the order typed, so each sees what the last did to the chat.
type jobs struct {
	waiting []job // the first is running
	cancel  context.CancelFunc
}

func (a *app) do(j job) {
	if a.jobs.waiting = append(a.jobs.waiting, j); len(a.jobs.waiting) == 1 {
		a.startJob()
	}
}

func (a *app) startJob() {
	j, c := a.jobs.waiting[0], a.Chat
	ctx, cancel := context.WithTimeout(a.ctx, jobTimeout)
	a.jobs.cancel = cancel
	a.spawn(func() {
		defer cancel()
		then, err := j.work(ctx, &c)
		a.post(func() {
			a.adopt(c)
			switch {
			case client.ModelProblem(err) != nil && a.setUp(err):
				a.startJob()
				return
			case err != nil:
				a.composer.giveBack(j.typed)
				a.fail(err)
			case then != nil:
				then()
			}
			if a.jobs.waiting = a.jobs.waiting[1:]; len(a.jobs.waiting) > 0 {
				a.startJob()
			}
			a.saveDraft()
		})
	})
}

// adopt takes over what a job did to the chat.
func (a *app) adopt(c chat.Chat) {
	moved := c.Session != a.Chat.Session
	if a.Chat = c; moved {
		a.enter()
	} else {
		a.refresh(true)
	}
}

// setUp lends the terminal to the model's set-up, and reports whether that worked.
func (a *app) setUp(cause error) bool {
	err := cause
	if a.SetUp != nil {
		a.loop.Suspend(func() { err = a.SetUp(a.ctx, cause) })
	}
	a.fail(err)
	a.refresh(true)
	return err == nil
}

// ask makes a call that needs no turn among the jobs, and shows its error.
func (a *app) ask(call func(context.Context, *chat.Chat) (then func(), _ error)) {
	c := a.Chat
	a.spawn(func() {
		ctx, cancel := context.WithTimeout(a.ctx, callTimeout)
		defer cancel()
		then, err := call(ctx, &c)
		a.post(func() {
			if a.fail(err); then != nil {
				then()
			}
		})
	})
}

// flash is a message above the composer, which stays until the next key.
type flash struct {
	text string
	// failed marks plain text that reports an error. Any other text is Markdown.
	failed bool
}

func (a *app) say(markdown string) { a.flash = flash{text: markdown} }

func (a *app) fail(err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		a.flash = flash{text: client.Message(err), failed: true}
	}
}

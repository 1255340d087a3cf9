package channel

import (
	"context"
	"maps"
	"sync"
)

// A crew does the slow work of a queue beside the goroutine that reads it: one job for a chat, for up to MaxBusyChats chats.
// Only that goroutine starts jobs.
type crew struct {
	// bell wakes it, and rings at the end of each job too.
	bell

	mu       sync.Mutex // guards the rest
	busy     map[string]bool
	failures map[string]int // of each chat's latest jobs in a row
}

func newCrew() *crew {
	return &crew{bell: make(bell, 1), busy: map[string]bool{}, failures: map[string]int{}}
}

// atWork returns the chats that have a job, and whether there is room for another.
// Call it before reading the queue, or a row that was read just before its job ended would get a second one.
func (c *crew) atWork() (chats map[string]bool, room bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.busy), len(c.busy) < MaxBusyChats
}

// assign starts a chat's job. One that fails has left its row in the queue, so the chat rests before it gets the next.
func (l *line) assign(ctx context.Context, c *crew, chat string, job func() error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.busy[chat] = true
	failures := c.failures[chat]
	delete(c.failures, chat)
	l.working.Go(func() {
		err := job()
		if err != nil && ctx.Err() == nil {
			l.cfg.Log.Error("serve a chat", "channel", l.name, "error", err)
			sleep(ctx, restAfter(failures, err))
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.busy, chat)
		if err != nil {
			c.failures[chat] = failures + 1
		}
		c.ring()
	})
}

package model

import (
	"fmt"
	"sync"
	"time"
)

// The first sign of life comes after this long with nothing to show. The gaps then double, up to the longest.
const (
	firstPulse   = 15 * time.Second
	longestPulse = 2 * time.Minute
)

// pulse passes an attempt's events on, and adds a ProgressEvent when there has been none for a while.
type pulse struct {
	mu      sync.Mutex // guards the rest, and is held during emit
	emit    func(Event)
	timer   *time.Timer
	began   time.Time
	gap     time.Duration
	shown   bool // something was emitted since the last beat
	stopped bool
	doing   activity
	bytes   int
}

// activity is what a model is busy with, as the end of the sentence "The model is …".
type activity string

const (
	starting    activity = "working on its reply"
	pondering   activity = "thinking"
	writingCall activity = "writing a tool call"
)

func startPulse(emit func(Event)) *pulse {
	p := &pulse{emit: emit, began: time.Now(), gap: firstPulse, doing: starting}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer = time.AfterFunc(p.gap, p.beat)
	return p
}

func (p *pulse) pass(e Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.shown = true
	p.emit(e)
}

func (p *pulse) note(doing activity, bytes int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if doing != "" {
		p.doing = doing
		p.bytes = bytes
	}
}

func (p *pulse) beat() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped {
		return
	}
	if !p.shown {
		sofar := time.Since(p.began).Round(time.Second).String()
		if p.doing == writingCall && p.bytes > 0 {
			sofar = fmt.Sprintf("%d bytes in %s", p.bytes, sofar)
		}
		p.emit(Event{Kind: ProgressEvent, Text: fmt.Sprintf("The model is %s (%s so far).", p.doing, sofar)})
		p.gap = min(2*p.gap, longestPulse)
	}
	p.shown = false
	p.timer.Reset(p.gap)
}

// stop ends the beats. None is emitted after it returns.
func (p *pulse) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopped = true
	p.timer.Stop()
}

package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/palyra/palyra/pkg/safety/sandbox"
	"github.com/palyra/palyra/pkg/tool"
)

const (
	// A program on a terminal is taken to wait for input once it has been silent this long after a
	// prompt, or for longer with none.
	promptSilence = 250 * time.Millisecond
	plainSilence  = 5 * time.Second
	lookInterval  = 25 * time.Millisecond
)

// promptEnd matches how the prompts of shells, REPLs, debuggers and installers end.
var promptEnd = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[>$#:?)\]] $`) })

// A wait is for a job's end, for its limit, or for whichever of the rest comes first.
type wait struct {
	limit time.Duration
	// output is a pattern for the job's unread output.
	output *regexp.Regexp
	// prompt ends it when the job seems to want input, and silence when the job has long written nothing.
	prompt, silence bool
	// surePrompt is prompt for a patient wait: a line that only stops short, as a row of dots does, is not enough.
	surePrompt bool
	// since is when the job was given the input that it is to answer. A quick answer is there before the wait begins.
	since time.Time
	// ready is closed when something else that is waited for has come.
	ready <-chan struct{}
}

// await returns an error only if ctx has ended.
func (j *job) await(ctx context.Context, env *tool.Env, w wait) error {
	limited, cancel := withTimeout(ctx, env, w.limit)
	defer cancel()
	var look <-chan time.Time
	if w.output != nil || w.prompt || w.surePrompt {
		ticker := time.NewTicker(lookInterval)
		defer ticker.Stop()
		look = ticker.C
	}
	for {
		select {
		case <-j.done:
			return nil
		case <-w.ready:
			return nil
		case <-limited.Done():
			return context.Cause(ctx)
		case <-look:
		}
		silent, line := j.output.silence(cmp.Or(w.since, j.began))
		echo := strings.HasSuffix(line, "^C") // the terminal's own, while the program shuts down
		atPrompt := w.prompt && strings.TrimSpace(line) != "" && !echo || w.surePrompt && promptEnd().MatchString(line)
		wantsInput := atPrompt && silent >= promptSilence || w.silence && silent >= plainSilence
		if wantsInput || w.output != nil && j.output.shows(w.output) {
			return nil
		}
	}
}

// watchPort returns a channel that is closed once something listens on a port. A sandbox has a loopback
// of its own, so the port is tried by a command in the same one as the job. That ends with ctx.
func (s *Shell) watchPort(ctx context.Context, j *job, port int) <-chan struct{} {
	const probe = `until (: </dev/tcp/127.0.0.1/%[1]d || : </dev/tcp/::1/%[1]d) 2>/dev/null; do /bin/sleep 0.1; done`
	c := j.place
	c.Line = fmt.Sprintf(probe, port)
	open := make(chan struct{})
	go func() {
		exit, err := s.sandbox.Run(ctx, c, &tail{limit: 1})
		if err == nil && exit.Code == 0 || errors.Is(err, sandbox.ErrClosed) {
			close(open)
		}
	}()
	return open
}

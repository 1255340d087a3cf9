package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/store/config"
)

// steadyAfter is how long a server must have run for its past failures to be forgotten.
const steadyAfter = 30 * time.Second

var errStopped = errors.New("it was stopped")

// server is one entry, and its connection when it has one.
type server struct {
	pool         *Pool
	name, digest string
	entry        config.MCPServer
	remember     bool // its tools are stored
	ctx          context.Context
	cancel       context.CancelFunc // ends it for good

	// refreshing is held while its login is read or changed.
	refreshing sync.Mutex

	mu       sync.Mutex // guards the rest
	link     *link
	tools    []remote
	extras   extras
	known    bool
	failure  error
	failures int
	retryAt  time.Time
}

// link is one connection, from the start of a process to its end.
type link struct {
	// ready is closed once either session or err is set.
	ready   chan struct{}
	session *sdk.ClientSession
	err     error
	stop    context.CancelCauseFunc
	ended   chan struct{}
	began   time.Time
	used    bool // by more than a check; guarded by server.mu
}

func (p *Pool) newServer(name string, entry config.MCPServer) *server {
	s := &server{pool: p, name: name, digest: digest(name, entry), entry: entry}
	s.ctx, s.cancel = context.WithCancel(p.ctx)
	return s
}

// connect returns the connection, making it if need be. Callers share one try,
// which goes on if they leave. A check does not wait out the backoff.
func (s *server) connect(ctx context.Context, check bool) (*link, error) {
	s.mu.Lock()
	if s.link == nil {
		if err := s.start(check); err != nil {
			s.mu.Unlock()
			return nil, err
		}
	}
	l := s.link
	l.used = l.used || !check
	s.mu.Unlock()
	select {
	case <-l.ready:
		return l, l.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// searchDeadline is until when a search waits for s to start. One that has
// failed before, or has had its time, holds up the others no longer.
func (s *server) searchDeadline() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	began := time.Now()
	if s.link != nil {
		began = s.link.began
	}
	if s.failures > 0 {
		return began.Add(SearchWait / 10)
	}
	return began.Add(SearchWait)
}

// start needs s.mu.
func (s *server) start(now bool) error {
	if s.ctx.Err() != nil {
		return errStopped
	}
	if wait := time.Until(s.retryAt); wait > 0 && !now {
		return fmt.Errorf("%w; it can be tried again in %s", s.failure, wait.Truncate(time.Second)+time.Second)
	}
	ctx, stop := context.WithCancelCause(s.ctx)
	l := &link{ready: make(chan struct{}), ended: make(chan struct{}), stop: stop, began: time.Now()}
	s.link = l
	s.pool.links.Go(func() { s.live(ctx, l) })
	return nil
}

// live is the life of a link.
func (s *server) live(ctx context.Context, l *link) {
	defer close(l.ended)
	defer l.stop(nil)
	late := time.AfterFunc(StartTimeout, func() { l.stop(fmt.Errorf("it did not answer within %s (StartTimeout)", StartTimeout)) })
	changed := make(chan struct{}, 1)
	c, err := s.dial(ctx, changed)
	if err == nil {
		defer c.close()
		err = s.learn(ctx, c.session)
	}
	if late.Stop(); err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		l.err = s.lose(l, err)
		close(l.ready)
		return
	}
	s.mu.Lock()
	l.session, s.failure = c.session, nil
	s.mu.Unlock()
	close(l.ready)

	gone := make(chan error, 1)
	go func() { gone <- c.session.Wait() }()
	for {
		select {
		case <-changed:
			if err := s.learn(ctx, c.session); err != nil {
				s.pool.c.Log.Warn("an MCP server's new tools could not be listed", "server", s.name, "error", err)
			}
		case err := <-gone:
			_ = s.lose(l, c.explain(err))
			return
		case <-ctx.Done():
			s.drop(l)
			return
		}
	}
}

// drop ends a link that has done no wrong, so the next use makes another at once.
func (s *server) drop(l *link) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.link == l {
		s.link = nil
	}
	l.stop(errStopped)
}

// reset ends the connection and forgets past failures, after a change of credentials.
func (s *server) reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.link != nil {
		s.link.stop(errStopped)
	}
	s.link, s.failure, s.failures, s.retryAt = nil, nil, 0, time.Time{}
}

// lose records why a link failed, and returns that without secrets.
func (s *server) lose(l *link, cause error) error {
	// Both ends are kept: some programs say what failed before their stack, and some after.
	err := errors.New(text.Line(text.Clip(s.pool.c.Redactor.String(cause.Error()), 950), 1000))
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.link != l {
		return err
	}
	if l.session != nil && time.Since(l.began) > steadyAfter {
		s.failures = 0
	}
	s.link, s.failure, s.retryAt = nil, err, time.Now().Add(backoff(s.failures))
	s.failures++
	s.pool.c.Log.Warn("an MCP server failed", "server", s.name, "error", err)
	return err
}

// backoff is the pause after a failure that had so many before it.
func backoff(before int) time.Duration {
	if before == 0 {
		return 0
	}
	return min(time.Second<<min(before-1, 10), MaxBackoff)
}

// learn lists what the server offers.
func (s *server) learn(ctx context.Context, session *sdk.ClientSession) error {
	ctx, cancel := context.WithTimeout(ctx, StartTimeout)
	defer cancel()
	tools, err := s.list(ctx, session)
	if err != nil {
		return fmt.Errorf("list its tools: %w", err)
	}
	more := s.listExtras(ctx, session)
	s.mu.Lock()
	s.tools, s.extras, s.known = tools, more, true
	s.mu.Unlock()
	if s.remember {
		if err := s.store(ctx, tools, more); err != nil {
			s.pool.c.Log.Warn("an MCP server's tools could not be stored", "server", s.name, "error", err)
		}
	}
	return nil
}

// check connects now. If nothing else wants the connection, it has ended on return.
func (s *server) check(ctx context.Context) {
	l, err := s.connect(ctx, true)
	if err != nil {
		return // it is in the status
	}
	s.mu.Lock()
	idle := !l.used && s.link == l
	if idle {
		s.link = nil
	}
	s.mu.Unlock()
	if idle {
		l.stop(errStopped)
		<-l.ended
	}
}

// snapshot returns the tools, and whether the server has ever listed them.
func (s *server) snapshot() ([]remote, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.offered(), s.known
}

// offered returns the tools that the entry lets agents have. It needs s.mu.
func (s *server) offered() []remote {
	return slices.DeleteFunc(slices.Clone(s.tools), func(r remote) bool {
		return slices.Contains(s.entry.ExcludeTools, r.Name) || len(s.entry.IncludeTools) > 0 && !slices.Contains(s.entry.IncludeTools, r.Name)
	})
}

func (s *server) status() *v1.McpServerStatus {
	s.mu.Lock()
	defer s.mu.Unlock()
	status := &v1.McpServerStatus{Server: toProto(s.name, s.entry), State: v1.McpServerState_MCP_SERVER_STATE_STOPPED}
	for _, t := range s.offered() {
		status.Tools = append(status.Tools, toolName(s.name, t.Name))
	}
	for _, p := range s.extras.Prompts {
		status.Prompts = append(status.Prompts, s.command(p))
	}
	switch {
	case s.entry.Disabled:
		status.State = v1.McpServerState_MCP_SERVER_STATE_DISABLED
	case s.link != nil && s.link.session != nil:
		status.State = v1.McpServerState_MCP_SERVER_STATE_RUNNING
	case s.failure != nil:
		status.State, status.Problem = v1.McpServerState_MCP_SERVER_STATE_FAILED, s.failure.Error()
	}
	return status
}

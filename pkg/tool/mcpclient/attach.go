package mcpclient

import (
	"context"
	"slices"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
)

// attachment is the servers that one client has given one session.
type attachment struct {
	session ids.ID
	servers []*server
	end     context.CancelFunc
}

// Attach gives a session servers until ctx ends or the session is deleted, and
// returns then. It calls started once each has been tried. Sessions that ask for
// the same server in the same folder share it.
func (p *Pool) Attach(ctx context.Context, session *v1.Session, wanted []*v1.McpServer, started func([]*v1.McpServerStatus) error) error {
	if len(wanted) > MaxAttached {
		return fault.Limit("a session may have %d MCP servers of its own (MaxAttached), not %d", MaxAttached, len(wanted))
	}
	ctx, end := context.WithCancel(ctx)
	defer end()
	a := &attachment{session: ids.Of(session.Id), end: end}
	statuses := p.attach(a, session.Workspace, wanted)
	defer p.detach(a)
	meet(ctx, a.servers)
	for _, s := range a.servers {
		status := s.status()
		status.Server = &v1.McpServer{Name: s.name}
		statuses = append(statuses, status)
	}
	if err := started(statuses); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

// attach returns the statuses of the servers that are not valid.
func (p *Pool) attach(a *attachment, workspace string, wanted []*v1.McpServer) (refused []*v1.McpServerStatus) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, w := range wanted {
		name, entry := w.GetName(), fromProto(w)
		if entry.Command != "" && entry.Cwd == "" {
			entry.Cwd = workspace
		}
		if err := entry.Check(name); err != nil {
			refused = append(refused, &v1.McpServerStatus{Server: &v1.McpServer{Name: name}, State: v1.McpServerState_MCP_SERVER_STATE_FAILED, Problem: err.Error()})
			continue
		}
		_, secrets := p.conceal(name, entry, func(string) bool { return false })
		for secret, value := range secrets {
			p.c.Redactor.Add(secret, value)
		}
		s := p.attached(digest(name, entry))
		if s == nil {
			s = p.newServer(name, entry)
		}
		a.servers = append(a.servers, s)
	}
	p.attachments = append(p.attachments, a)
	return refused
}

// attached returns the attached server with a digest, or nil. It needs p.mu.
func (p *Pool) attached(digest string) *server {
	for _, a := range p.attachments {
		if at := slices.IndexFunc(a.servers, func(s *server) bool { return s.digest == digest }); at >= 0 {
			return a.servers[at]
		}
	}
	return nil
}

func (p *Pool) detach(a *attachment) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.attachments = slices.DeleteFunc(p.attachments, func(other *attachment) bool { return other == a })
	for _, s := range a.servers {
		if p.attached(s.digest) != s {
			s.cancel()
		}
	}
}

// DropSession ends the attachments of a session that is being deleted.
func (p *Pool) DropSession(_ context.Context, session ids.ID) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, a := range p.attachments {
		if a.session == session {
			a.end()
		}
	}
	return nil
}

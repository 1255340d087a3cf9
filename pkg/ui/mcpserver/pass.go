package mcpserver

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/client"
)

// passLife bounds what a bridge that was killed leaves behind.
const passLife = 24 * time.Hour

// pass is the token that a bridge calls with. It has only the rights that the
// options give, so the daemon itself refuses whatever else a model may try.
// Only an admin can make a token: any other caller's is used as it is.
type pass struct {
	own    *client.Client
	rights []v1.Right
	// folder is where its runs may work: the bridge's workspace, or with none, anywhere.
	folder string

	mu      sync.Mutex // guards the rest
	narrow  *client.Client
	made    []*v1.Token
	renewAt time.Time
	// excess says that the token in use may approve, though the options don't.
	excess bool
}

func newPass(own *client.Client, o Options) *pass {
	p := &pass{own: own, folder: cmp.Or(o.Workspace, "/"), rights: []v1.Right{v1.Right_RIGHT_READ}}
	if !o.ReadOnly {
		p.rights = append(p.rights, v1.Right_RIGHT_RUN)
	}
	if !o.ReadOnly && o.AllowApprovals {
		p.rights = append(p.rights, v1.Right_RIGHT_APPROVE)
	}
	return p
}

// client makes the token at its first call, so that the handshake needs no daemon.
func (p *pass) client(ctx context.Context) (*client.Client, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Now().Before(p.renewAt) {
		return p.narrow, nil
	}
	who, err := p.own.Gateway().GetHealth(ctx, &v1.GetHealthRequest{})
	if err != nil {
		return nil, err
	}
	p.narrow = p.own
	if slices.Contains(who.Rights, v1.Right_RIGHT_ADMIN) {
		made, err := p.own.Tokens().CreateToken(ctx, &v1.CreateTokenRequest{
			Principal: who.Principal, Rights: p.rights, Label: "palyra mcp serve", Ttl: durationpb.New(passLife),
			Workspaces: []string{p.folder},
		})
		if err != nil {
			return nil, err
		}
		p.made = append(p.made[max(0, len(p.made)-1):], made.Token) // older ones have expired
		if p.narrow, err = p.own.WithToken(made.Secret); err != nil {
			return nil, err
		}
	} else {
		p.excess = slices.Contains(who.Rights, v1.Right_RIGHT_APPROVE) && !slices.Contains(p.rights, v1.Right_RIGHT_APPROVE)
	}
	// By the wall clock, which goes on while the machine sleeps.
	p.renewAt = time.Now().Round(0).Add(passLife - 2*MaxWait)
	return p.narrow, nil
}

// mode returns the approval mode to ask for in a session. Unspecified leaves it
// to the daemon, which holds a token that may not approve to the agent's mode.
func (p *pass) mode(ctx context.Context, s *v1.Session) (v1.ApprovalMode, error) {
	p.mu.Lock()
	excess := p.excess
	p.mu.Unlock()
	if !excess {
		return 0, nil
	}
	// The strictest of the default agent's mode, the session's and its agent's.
	mode := v1.ApprovalMode_APPROVAL_MODE_AUTO
	for _, name := range []string{"", s.GetId().GetUlid()} {
		usual, err := p.own.Gateway().ResolveAgent(ctx, &v1.ResolveAgentRequest{Session: name, Channel: v1.Channel_CHANNEL_MCP})
		if err != nil {
			return 0, err
		}
		mode = min(mode, usual.ApprovalMode, cmp.Or(usual.Agent.GetApprovalMode(), mode))
	}
	return mode, nil
}

// revoke ends the tokens that were made. It starts no daemon for that: they also expire.
func (p *pass) revoke(ctx context.Context) {
	ctx, cancel := briefly(ctx)
	defer cancel()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, token := range p.made {
		if p.own.URL() != "" {
			_, _ = p.own.Tokens().RevokeToken(ctx, &v1.RevokeTokenRequest{TokenId: token.Id})
		}
	}
}

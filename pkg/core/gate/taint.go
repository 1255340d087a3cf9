package gate

import (
	"context"
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/store/journal"
)

// taintedOnlyBy reports whether all the untrusted content that a session has read, or been handed
// down, came from one MCP server. Whoever grants a server's tool knows that the model reads its output.
func (g *Gate) taintedOnlyBy(ctx context.Context, s *Scope, family string) bool {
	own, others := false, false
	for _, session := range slices.Compact([]ids.ID{s.Owner, s.Parent, s.Env.Session}) {
		if session == "" {
			continue
		}
		err := g.Journal.Read(ctx, journal.Range{Session: session, Class: journal.Conversation}, func(e *v1.JournalEvent) bool {
			if result := e.Event.GetToolResult(); result.GetUntrusted() {
				own = true
				others = !strings.HasPrefix(result.Tool, family)
			}
			others = others || e.Event.GetPrompt().GetUntrusted()
			return !others
		})
		if err != nil || others {
			return false
		}
	}
	return own
}

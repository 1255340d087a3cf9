package e2e

import (
	"strings"
	"testing"
)

func TestTheRunThatResolvesConflictsAnswersInItsChat(t *testing.T) {
	d, _ := atDesk(t, obedient, "")
	p := pairedTelegram(t, d.Home)
	p.say("/worktree $ echo theirs >made")
	d.Write("made", "mine\n")
	reply, answer := p.say("/apply resolve"), p.next(keeper) // in either order
	if both := reply.Text + answer.Text; !strings.Contains(both, "resolving the conflicts") || strings.Contains(both, "Session “") {
		t.Errorf("got %q and %q", reply.Text, answer.Text)
	}
}

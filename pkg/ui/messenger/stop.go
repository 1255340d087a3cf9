package messenger

import (
	"context"
	"fmt"
	"slices"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/ui/chat"
)

// unfinished returns the sessions in which a run from this chat has yet to end, the latest first.
// The chat may have left them, and still gets their answers.
func unfinished(ctx context.Context, c *chat.Chat) (sessions []string, _ error) {
	all, err := c.Client.Gateway().ListRuns(ctx, &v1.ListRunsRequest{PageSize: chat.MaxListed})
	for _, r := range all.GetRuns() {
		began := r.Channel == c.Channel && r.Notify == c.Notify && !r.Background && r.ParentId == nil
		if began && r.State != v1.RunState_RUN_STATE_QUEUED && !client.Ended(r.State) {
			sessions = append(sessions, r.SessionId.GetUlid())
		}
	}
	return sessions, err
}

// leftBehind returns what to add to a reply that has taken a chat out of a session.
func leftBehind(ctx context.Context, c *chat.Chat, left string) string {
	if sessions, _ := unfinished(ctx, c); slices.Contains(sessions, left) { // the move has worked, even if this does not
		return "\n\nThe session that you left has not finished, and will answer here. /stop stops it while this one is idle."
	}
	return ""
}

// stop stops the run of the chat's session or, if that has none, the latest that the chat has left behind.
func stop(ctx context.Context, c *chat.Chat, cmd chat.Command) (string, error) {
	there := *c
	if sessionOf(ctx, c).GetActiveRunId() == nil {
		sessions, err := unfinished(ctx, c)
		if err != nil || len(sessions) == 0 {
			return "Nothing is at work in this chat.", err
		}
		there.Session = sessions[0]
	}
	queue, _ := c.Client.Gateway().ListRuns(ctx, &v1.ListRunsRequest{Session: there.Session, Queued: true, PageSize: chat.MaxListed}) // only to tell of it
	result, err := there.Do(ctx, cmd, "")
	if waiting := len(queue.GetRuns()); waiting > 0 && result.Text == "" && !sessionOf(ctx, &there).GetQueuePaused() {
		return fmt.Sprintf("The next of your waiting messages (%d) starts now. /stop stops that too.", waiting), err
	}
	return result.Text, err
}

// sessionOf returns nil if a chat has no session, or it cannot be read.
func sessionOf(ctx context.Context, c *chat.Chat) *v1.Session {
	if c.Session == "" {
		return nil
	}
	found, _ := c.Client.Sessions().GetSession(ctx, &v1.GetSessionRequest{Session: c.Session})
	return found.GetSession()
}

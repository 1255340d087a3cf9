package chat

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/text"
)

// A turn is a prompt that is still in the conversation, and the checkpoint before it.
type turn struct {
	prompt     *v1.MessageEnvelope
	checkpoint *v1.Checkpoint
}

// turns returns up to most of the latest turns, the latest first. An active run is not among them, as no transcript holds it.
func (c *Chat) turns(ctx context.Context, most int) (turns []turn, _ error) {
	points, err := c.Client.Sessions().ListCheckpoints(ctx, &v1.ListCheckpointsRequest{Session: c.Session, PageSize: MaxListed})
	if err != nil {
		return nil, err
	}
	before := map[string]*v1.Checkpoint{}
	for _, point := range points.Checkpoints {
		before[point.RunId.GetUlid()] = point
	}
	// One more is read, since a run's first prompt comes after those that steered it.
	for token := ""; len(turns) <= most; {
		page, err := c.Client.Sessions().GetTranscript(ctx, &v1.GetTranscriptRequest{Session: c.Session, PageSize: MaxListed, PageToken: token})
		if err != nil {
			return nil, err
		}
		for _, e := range slices.Backward(page.Events) {
			point := before[e.RunId.GetUlid()]
			if e.GetPrompt() == nil || point == nil {
				continue
			}
			if last := len(turns) - 1; last >= 0 && turns[last].checkpoint == point {
				turns = turns[:last]
			}
			turns = append(turns, turn{e.GetPrompt(), point})
		}
		token = page.NextPageToken
		if token == "" {
			break
		}
	}
	return turns[:min(len(turns), most)], nil
}

func (c *Chat) diff(ctx context.Context, of string) (Result, error) {
	switch strings.ToLower(of) {
	case "session":
		return c.workspace(ctx, "")
	case "", "turn":
	default:
		return Result{}, fault.Invalid("write /diff alone for the last turn, or /diff session")
	}
	point, err := c.beforeLastTurn(ctx)
	if err != nil || point == nil {
		return Result{Text: "This session has no turn to show."}, err
	}
	all, err := c.Client.Sessions().ListChanges(ctx, &v1.ListChangesRequest{
		Session: c.Session, Checkpoint: point.Id.GetUlid(), PageSize: MaxListed,
	})
	return Result{Text: cmp.Or(c.Describe(all.GetChanges()...), "The last turn changed no files. `/diff session` shows all the changes.")}, err
}

// beforeLastTurn returns the checkpoint of the active run, or else of the last that has ended. It is nil if there is none.
func (c *Chat) beforeLastTurn(ctx context.Context) (*v1.Checkpoint, error) {
	active, err := c.activeRun(ctx)
	if err != nil {
		return nil, err
	}
	if active == nil {
		last, err := c.turns(ctx, 1)
		if len(last) == 0 {
			return nil, err
		}
		return last[0].checkpoint, nil
	}
	points, err := c.Client.Sessions().ListCheckpoints(ctx, &v1.ListCheckpointsRequest{Session: c.Session, PageSize: MaxListed})
	for _, point := range points.GetCheckpoints() {
		if point.RunId.GetUlid() == active.Ulid {
			return point, nil
		}
	}
	return nil, err
}

func (c *Chat) redo(ctx context.Context, _ string) (Result, error) {
	done, err := c.Client.Sessions().Rollback(ctx, &v1.RollbackRequest{Session: c.Session, Redo: true})
	if err != nil {
		return Result{}, err
	}
	var b strings.Builder
	b.WriteString("What was undone is back.")
	for _, change := range done.Changes {
		if change.Kind == v1.ChangeKind_CHANGE_KIND_CONFLICT || change.Kind == v1.ChangeKind_CHANGE_KIND_NOT_CAPTURED {
			fmt.Fprintf(&b, "\n- Left alone: %s%s", text.Code(Relative(c.Workspace, change.Path)), aside(cmp.Or(change.Note, output.Word(change.Kind))))
		}
	}
	return Result{Text: b.String()}, nil
}

// offeredTurns is how many earlier prompts /edit offers.
const offeredTurns = 100

func (c *Chat) earlierPrompts(ctx context.Context) (choices []Choice, _ error) {
	if c.Session == "" {
		return nil, errNoSession
	}
	if err := c.idle(ctx); err != nil { // the numbers would move when the run ends
		return nil, err
	}
	turns, err := c.turns(ctx, offeredTurns)
	for i, t := range turns {
		choices = append(choices, Choice{Args: strconv.Itoa(i + 1), Name: text.Line(t.prompt.Text, 80), Detail: output.Time(t.checkpoint.CreateTime)})
	}
	return choices, err
}

// edit goes back to before a prompt, which is counted from the latest. It sends the new text if there is
// one, and otherwise hands the old text back to be changed.
func (c *Chat) edit(ctx context.Context, args string) (Result, error) {
	number, rewritten := firstWord(args)
	n, err := strconv.Atoi(number)
	if err != nil || n < 1 {
		return Result{}, fault.Invalid("write /edit alone to choose a prompt, or /edit 1 NEW TEXT for the latest")
	}
	turns, err := c.turns(ctx, n)
	if err != nil {
		return Result{}, err
	}
	if n > len(turns) {
		return Result{}, fault.NotFound("the conversation has only %s to go back to", count(len(turns), "prompt"))
	}
	t := turns[n-1]
	result, err := c.rollBack(ctx, &v1.RollbackRequest{Session: c.Session, Checkpoint: t.checkpoint.Id.GetUlid()})
	if err != nil {
		return Result{}, err
	}
	for _, a := range t.prompt.Attachments {
		if err := c.Attach(&v1.Attachment{Name: a.Name, Artifact: a.Artifact}); err != nil {
			return Result{}, err
		}
	}
	if rewritten == "" {
		result.Draft = t.prompt.Text
		return result, nil
	}
	result.Run, err = c.Send(ctx, rewritten, v1.Delivery_DELIVERY_QUEUE)
	return result, err
}

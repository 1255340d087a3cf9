package client_test

import (
	"context"
	"fmt"
	"log"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/client"
)

// This starts a run, prints its answer as it streams, and allows edits but nothing else.
func Example() {
	ctx := context.Background()
	c, err := client.New(client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	run, err := c.StartRun(ctx, &v1.RunRequest{Prompt: "Write a haiku to haiku.txt.", ApprovalMode: v1.ApprovalMode_APPROVAL_MODE_ASK})
	if err != nil {
		log.Fatal(client.Message(err))
	}
	for event, err := range c.FollowRun(ctx, run.Id, 0) {
		if question := event.GetApprovalRequest(); question != nil {
			_, err = c.Approvals().DecideApproval(ctx, &v1.ToolApprovalResponse{
				ApprovalId: question.ApprovalId, Allow: question.Proposal.Kind == v1.ToolKind_TOOL_KIND_EDIT,
			})
		}
		if err != nil {
			log.Fatal(client.Message(err))
		}
		fmt.Print(event.GetText().GetText())
	}
}

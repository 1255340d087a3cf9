package tui

import (
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/ui/fold"
)

// conversation is a session on the screen: each of its items has the block of the same index.
type conversation struct {
	*fold.Conversation
	blocks []*block
	older  string // the token of the page before the first block
}

func newConversation() *conversation { return &conversation{Conversation: new(fold.Conversation)} }

// conversationOf returns a page of the past, in which no run is active.
func conversationOf(page *v1.GetTranscriptResponse) *conversation {
	folded := fold.Of(page)
	return &conversation{Conversation: folded, blocks: blocksOf(folded.Items), older: page.NextPageToken}
}

func blocksOf(items []*fold.Item) []*block {
	blocks := make([]*block, len(items))
	for i, it := range items {
		blocks[i] = &block{Item: it}
	}
	return blocks
}

func (c *conversation) apply(e *v1.RunStreamEvent) []fold.Change {
	changes := c.Apply(e)
	c.blocks = append(c.blocks, blocksOf(c.Items[len(c.blocks):])...)
	return changes
}

// prepend puts an older page first, and returns how many blocks it has.
func (c *conversation) prepend(page *v1.GetTranscriptResponse) int {
	added := c.Prepend(page)
	c.blocks = append(blocksOf(c.Items[:added]), c.blocks...)
	c.older = page.NextPageToken
	return added
}

// typed returns the latest prompt that a person sent, if it came from a TUI.
func (c *conversation) typed() string {
	for _, it := range slices.Backward(c.Items) {
		origin := it.Prompt.GetOrigin()
		if it.Kind != fold.Prompt || origin.GetAutomatic() {
			continue
		}
		if origin.GetChannel() == v1.Channel_CHANNEL_TUI {
			return it.Text()
		}
		break
	}
	return ""
}

func (c *conversation) lastAnswer() string {
	for _, it := range slices.Backward(c.Items) {
		if it.Kind == fold.Answer && !it.Void() {
			return it.Text()
		}
	}
	return ""
}

func attachmentNames(all []*v1.Attachment) string {
	var names []string
	for _, a := range all {
		names = append(names, "+ "+a.Name)
	}
	return strings.Join(names, "  ")
}

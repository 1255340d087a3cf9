package compact

import (
	"slices"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/core/history"
	"github.com/palyra/palyra/pkg/model"
)

// leastBlankedTokens is the size below which a result is not worth the line that would replace it.
const leastBlankedTokens = 150

// Blank returns the old tool output to clear from a conversation that is nearly full, or nil. That costs
// no call to a model and keeps every word of the dialogue, but it spoils the provider's cache. So it is
// done only if it frees a quarter of the window, and is then not needed again for a long time.
//
// The latest quarter of the window stays as it is, and so do the results of the tools in keep.
func Blank(view *history.View, window int, keep ...string) *v1.Blanking {
	messages, sources := view.Messages()
	messages = fitResults(messages, window/2) // no more of a result was ever sent
	end := len(messages)
	if unseen := unseenResults(messages); unseen >= 0 {
		end = unseen
	}
	for recent := tokens(messages[end:]); end > 0; end-- {
		recent += tokens(messages[end-1 : end])
		if recent > window/4 {
			break
		}
	}
	blanking, already := new(v1.Blanking), view.Blanked()
	for i, e := range sources[:end] {
		result := e.GetEvent().GetToolResult()
		size := tokens([]model.Message{messages[i]})
		if result != nil && size >= leastBlankedTokens && !already[e.Event.Cursor] && !slices.Contains(keep, result.Tool) {
			blanking.Cursors = append(blanking.Cursors, e.Event.Cursor)
			blanking.FreedTokens += int64(size - leastResultTokens)
		}
	}
	if blanking.FreedTokens < int64(window/4) {
		return nil
	}
	return blanking
}

package chat

import (
	"context"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/text"
)

const memoryRunes = 200

func (c *Chat) memory(ctx context.Context, args string) (Result, error) {
	verb, rest := firstWord(args)
	switch {
	case verb == "" || verb == "list" && rest == "":
		all, err := c.Client.Memory().ListMemories(ctx, &v1.ListMemoriesRequest{})
		return listed(all.GetItems(), err, "Nothing is remembered yet. Add something with `/memory add TEXT`.", func(item *v1.MemoryItem) string {
			return plain(text.Line(item.Text, memoryRunes)) + aside(item.Source)
		})
	case (verb == "add" || verb == "pin") && rest != "":
		_, err := c.Client.Memory().IngestMemory(ctx, &v1.IngestMemoryRequest{Items: []*v1.MemoryItem{{Text: rest, Pinned: verb == "pin"}}})
		return Result{Text: "Remembered."}, err
	case verb == "search" && rest != "":
		found, err := c.Client.Memory().SearchMemory(ctx, &v1.SearchMemoryRequest{Query: rest, Session: c.Session})
		result, err := listed(found.GetHits(), err, "No memory matches.", func(hit *v1.MemoryHit) string {
			return plain(text.Line(hit.Text, memoryRunes)) + aside(hit.Source)
		})
		if found.GetNote() != "" {
			result.Text += "\n\n" + plain(found.Note)
		}
		return result, err
	}
	return Result{}, fault.Invalid("write /memory list, /memory search WORDS, /memory add TEXT or /memory pin TEXT")
}

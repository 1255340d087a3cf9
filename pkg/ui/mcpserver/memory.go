package mcpserver

import (
	"context"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
)

type searchInput struct {
	Query   string   `json:"query" jsonschema:"Plain words, or a question."`
	Limit   int32    `json:"limit,omitempty" jsonschema:"The most hits: 10 by default."`
	Tags    []string `json:"tags,omitempty" jsonschema:"Only notes with all of these tags."`
	Session string   `json:"session,omitempty" jsonschema:"Also search this session's notes."`
	Agent   string   `json:"agent,omitempty" jsonschema:"Also search this agent's notes."`
}

type hit struct {
	ID     string   `json:"id"`
	Text   string   `json:"text"`
	Source string   `json:"source,omitempty"`
	Tags   []string `json:"tags,omitempty"`
	Score  float64  `json:"score"`
}

type hits struct {
	Hits []hit  `json:"hits" jsonschema:"The best first."`
	Note string `json:"note,omitempty" jsonschema:"Why the search was worse than it can be."`
}

func searchMemory(ctx context.Context, c call, in searchInput) (hits, error) {
	res, err := c.Memory().SearchMemory(ctx, &v1.SearchMemoryRequest{
		Query: in.Query, Limit: in.Limit, Tags: in.Tags, Session: in.Session, Agent: in.Agent,
	})
	return hits{Note: res.GetNote(), Hits: each(res.GetHits(), func(h *v1.MemoryHit) hit {
		return hit{ID: h.Id.GetUlid(), Text: h.Text, Source: h.Source, Tags: h.Tags, Score: h.Score}
	})}, err
}

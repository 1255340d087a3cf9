package memory

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/tool"
)

type saveInput struct {
	Text, Key, Scope string
	Tags             []string
	Pin              bool
	ExpiresInDays    float64 `json:"expires_in_days"`
}

type searchInput struct {
	Query string
	Limit int
}

// Tools returns the tools with which agents save, search and forget.
func (s *Store) Tools() tool.Source {
	return tool.Fixed(
		tool.New(tool.Spec{
			Name: "memory_save", OnDemand: true,
			Description: "Remember a fact or preference for later sessions. Write one fact that stands on its own. Saving under a key again replaces it.",
			Schema: json.RawMessage(`{"type":"object","properties":{"text":{"type":"string"},"key":{"type":"string"},"tags":{"type":"array","items":{"type":"string"}},` +
				`"scope":{"type":"string","enum":["repository","user","session"],` +
				`"description":"default repository: only this project recalls it. user: it is about the user, whatever the project"},` +
				`"pin":{"type":"boolean","description":"Ask the user to keep it in every prompt. For a lasting fact about them, such as a diet"},` +
				`"expires_in_days":{"type":"number"}},"required":["text"]}`),
		}, s.prepareSave),
		tool.New(tool.Spec{
			Name: "memory_search", OnDemand: true, Description: "Search saved memories and imported notes, by meaning and by keyword.",
			Schema: json.RawMessage(`{"type":"object","properties":{"query":{"type":"string"},"limit":{"type":"integer"}},"required":["query"]}`),
		}, s.prepareSearch),
		tool.New(tool.Spec{
			Name: "memory_forget", OnDemand: true, Description: "Delete a memory, by its id or key.",
			Schema: json.RawMessage(`{"type":"object","properties":{"id":{"type":"string"}},"required":["id"]}`),
		}, s.prepareForget),
	)
}

func (s *Store) prepareSave(ctx context.Context, env *tool.Env, in saveInput) (*tool.Action, error) {
	// It has no source: facts that one agent happens to save in a row are not neighbours.
	item := &v1.MemoryItem{Text: in.Text, Key: in.Key, Tags: in.Tags}
	if in.Pin {
		in.Scope = cmp.Or(in.Scope, "user")
	}
	switch cmp.Or(in.Scope, "repository") {
	case "repository":
		item.Repository = s.workspace(env)
	case "user":
	case "session":
		item.SessionId = env.Session.Proto()
	default:
		return nil, fault.Invalid("the scope must be repository, user or session")
	}
	if in.ExpiresInDays != 0 {
		const century = 36500
		item.ExpireTime = timestamppb.New(time.Now().Add(time.Duration(min(max(in.ExpiresInDays, 0), century) * 24 * float64(time.Hour))))
	}
	if err := s.clean(item); err != nil {
		return nil, err
	}
	wasPinned, err := s.replacesPin(ctx, env, item)
	if err != nil {
		return nil, err
	}
	item.Pinned = in.Pin || wasPinned
	return &tool.Action{
		Title: text.Line(in.Text, 200), Kind: tool.Other, Effects: effect.Effects{Internal: true, Lasting: item.SessionId == nil, Pins: item.Pinned},
		Run: func(ctx context.Context, permit effect.Permit, _ io.Writer) (tool.Result, error) {
			ctx, _ = s.view(undoable(ctx, permit), env)
			stored, err := s.Ingest(ctx, &v1.IngestMemoryRequest{Items: []*v1.MemoryItem{item}})
			if err != nil {
				return tool.Result{}, err
			}
			return tool.Result{Text: "Saved as " + stored.Ids[0].Ulid}, nil
		},
	}, nil
}

func (s *Store) prepareSearch(_ context.Context, env *tool.Env, in searchInput) (*tool.Action, error) {
	return &tool.Action{Title: text.Line(in.Query, 200), Kind: tool.Search, Run: func(ctx context.Context, _ effect.Permit, _ io.Writer) (tool.Result, error) {
		ctx, shelves := s.view(ctx, env)
		found, err := s.search(ctx, query{text: in.Query, shelves: shelves, limit: in.Limit})
		if err != nil {
			return tool.Result{}, err
		}
		var lines string
		for _, hit := range found.Hits {
			lines += describe(hit, MaxTextBytes) + "\n"
		}
		return tool.Result{Text: strings.TrimSpace(cmp.Or(lines, "No memory matches.\n") + found.Note)}, nil
	}}, nil
}

func (s *Store) prepareForget(ctx context.Context, env *tool.Env, in struct{ ID string }) (*tool.Action, error) {
	ctx, shelves := s.view(ctx, env)
	r, err := find(ctx, s.cfg.DB, own(ctx).on(shelves), in.ID)
	if err != nil {
		return nil, err
	}
	return &tool.Action{
		Title: text.Line(r.Text, 200), Kind: tool.Other, Effects: effect.Effects{Internal: true},
		Run: func(ctx context.Context, permit effect.Permit, _ io.Writer) (tool.Result, error) {
			ctx, _ = s.view(undoable(ctx, permit), env)
			_, err := s.Delete(ctx, r.Id.Ulid)
			return tool.Result{Text: "Forgot: " + r.Text}, err
		},
	}, nil
}

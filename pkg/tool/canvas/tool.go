package canvas

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/types/known/structpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/tool"
)

type input struct {
	ID      string           `json:"id"`
	Version int64            `json:"version"`
	Title   *string          `json:"title"`
	Format  string           `json:"format"`
	Content *string          `json:"content"`
	State   *structpb.Struct `json:"state"`
	Close   bool             `json:"close"`
}

// Tool returns the tool with which an agent makes and updates canvases.
func (s *Store) Tool() tool.Tool {
	return tool.New(tool.Spec{
		Name: "canvas", OnDemand: true,
		Description: "Show the user a live page, such as a report, a table or a chart. Without an id it makes one; with its id and version it updates or closes it. " +
			"In Markdown, {{name}} shows that field of state. HTML has inline scripts and styles only, and no network; palyra.onState(fn) calls fn with the state now and at each change.",
		Schema: json.RawMessage(`{"type":"object","properties":{"id":{"type":"string"},"version":{"type":"integer"},"title":{"type":"string"},` +
			`"format":{"type":"string","enum":["markdown","html"]},"content":{"type":"string"},` +
			`"state":{"type":"object","description":"Merged into the state; null removes a field"},"close":{"type":"boolean"}}}`),
	}, func(_ context.Context, env *tool.Env, in input) (*tool.Action, error) {
		switch {
		case in.Format != "" && in.Format != "markdown" && in.Format != "html":
			return nil, errors.New(`the format is "markdown" or "html"`)
		case in.ID == "" && in.Content == nil:
			return nil, errors.New("a new canvas needs content")
		}
		return &tool.Action{Title: *cmp.Or(in.Title, &in.ID), Kind: tool.Other, Effects: effect.Effects{Internal: true},
			Run: func(ctx context.Context, _ effect.Permit, _ io.Writer) (tool.Result, error) {
				c, err := s.apply(access.With(ctx, access.Caller{Principal: env.Principal}), env.Session, in)
				if err != nil {
					return tool.Result{}, err
				}
				return tool.Result{Text: fmt.Sprintf("Canvas %s is at version %d. The user has its link.", c.Id.Ulid, c.Version), Link: c.Url}, nil
			}}, nil
	})
}

func (s *Store) apply(ctx context.Context, session ids.ID, in input) (c *v1.Canvas, err error) {
	if in.ID == "" {
		req := &v1.CreateCanvasRequest{Title: *cmp.Or(in.Title, new("")), Content: *in.Content, State: in.State}
		if in.Format == "html" {
			req.Format = v1.CanvasFormat_CANVAS_FORMAT_HTML
		}
		c, err = s.Create(ctx, session, req)
	} else if c, err = s.Get(ctx, ids.ID(in.ID)); err == nil && ids.Of(c.SessionId) != session {
		err = errors.New("that canvas belongs to another session; make a new one")
	} else if err == nil && (in.Title != nil || in.Content != nil || in.State != nil) {
		c, err = s.Update(ctx, &v1.UpdateCanvasRequest{CanvasId: c.Id, Version: in.Version, Title: in.Title, Content: in.Content, StatePatch: in.State})
	}
	if err == nil && in.Close {
		return s.Close(ctx, ids.Of(c.Id))
	}
	return c, err
}

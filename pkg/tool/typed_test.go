package tool

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
)

func TestBadArgumentsSayHowToCorrectTheCall(t *testing.T) {
	type input struct {
		Path  string `json:"path"`
		Limit int    `json:"limit"`
	}
	spec := Spec{Name: "peek", Schema: json.RawMessage(`{"type":"object","properties":{"path":{},"limit":{}},"required":["path"]}`)}
	peek := New(spec, func(_ context.Context, _ *Env, in input) (*Action, error) { return &Action{Title: in.Path}, nil })

	if action, err := peek.Prepare(t.Context(), nil, json.RawMessage(`{"path":"a"}`)); err != nil || action.Title != "a" {
		t.Fatalf("a good call gave %v, %v", action, err)
	}
	for args, want := range map[string]string{
		`{"files":"a"}`:            `no argument "files"; it takes limit, path`,
		`{"path":null}`:            `needs the argument "path"`,
		`{"path":"a","limit":"x"}`: `"limit" of peek must be a whole number, not string`,
		`[]`:                       "must be a JSON object",
	} {
		if _, err := peek.Prepare(t.Context(), nil, json.RawMessage(args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v; want %q", args, err, want)
		}
	}
}

package gate

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/artifact"
	"github.com/palyra/palyra/pkg/tool"
)

// run runs an admitted call. Its start is on disk before it can have an effect,
// and its outcome is committed before anything else happens.
func (g *Gate) run(ctx context.Context, s *Scope, a *admitted) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	f := newFlight(ctx)
	a.flight = f
	a.env.HeldFor = f.heldFor
	tracking, err := g.track(ctx, s, a)
	if _, asks := errors.AsType[*Question](err); asks {
		return err
	}
	if ctx.Err() != nil && err != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		s.Record.Add(append(a.events, g.failure(a.call, "The call was not run, because it could not have been undone: "+err.Error()))...)
		return nil
	}
	if tracking != nil {
		a.permit.Keeper = tracking
	}
	g.wire(s, a)
	if a.Start == nil {
		start := &v1.ToolStart{CallId: a.Id, Repeatable: a.Effects.ReadOnly()}
		s.Record.Add(append(a.events, &v1.RunStreamEvent{Event: &v1.RunStreamEvent_ToolStart{ToolStart: start}})...)
	}
	if err := a.sync(f.ctx, s.Record); err != nil {
		f.cancel(err)
		g.finishTracking(ctx, tracking)
		if a.Start == nil { // its start is queued, and alone would leave its outcome unknown
			s.Record.Add(g.failure(a.call, "The call was not run: "+err.Error()))
		}
		return err
	}
	if ctx.Err() != nil {
		f.cancel(context.Cause(ctx))
	}
	a.seen = g.noteSeen(s, a)
	f.out = g.newOutput(s, a.env)
	check := g.checked(s, a)
	go func() {
		defer close(f.done)
		began := time.Now()
		f.result, f.err = g.invoke(f.ctx, a, f.out)
		if f.err == nil {
			f.result = check(f.ctx, f.result)
		}
		a.wire.awaitServer(f.ctx)
		f.took = time.Since(began) - f.heldFor()
		f.warning = g.finishTracking(f.ctx, tracking)
	}()
	return g.land(ctx, s, a)
}

// land waits for a running call, and records its outcome. If the call is held for a question, it returns that.
func (g *Gate) land(ctx context.Context, s *Scope, a *admitted) error {
	if question := g.await(ctx, s, a); question != nil {
		return question
	}
	f := a.flight
	defer f.cancel(nil)
	if f.warning != "" {
		s.Record.Add(Warning(f.warning))
	}
	result, err := f.result, f.err
	if errors.Is(err, ErrSuspended) {
		return err
	}
	if f.ctx.Err() != nil && (err != nil || result.Failed) {
		if a.Effects.ReadOnly() {
			f.out.close("")
			return context.Cause(f.ctx) // the run either makes it again or closes it
		}
		err = fmt.Errorf("the call was stopped midway, because %w; it may have done part of its work", context.Cause(f.ctx))
	}
	if err != nil {
		result.Text, result.Failed = err.Error(), true
	}
	if a.permit.Keeper != nil {
		a.notes = append(a.permit.Keeper.Notes(), a.notes...)
	}
	g.deliver(s, a, &result)
	if len(a.notes) > 0 {
		result.Text = strings.TrimSpace(result.Text + "\n" + strings.Join(a.notes, "\n"))
	}
	if result.Untrusted {
		s.Tainted.Store(true)
	}
	entry := &v1.JournalEvent{Event: g.result(a, result, f.out, f.took)}
	if !result.Failed {
		entry.SeenFiles = a.seen()
	}
	s.Record.Result(entry)
	return s.Record.Commit(store.Lazy)
}

// sync puts the call's start on disk, and lets the call get ready meanwhile.
func (a *admitted) sync(ctx context.Context, record Recorder) error {
	var warming sync.WaitGroup
	defer warming.Wait()
	if a.Warm != nil {
		warming.Go(func() {
			defer contain(new(error))
			a.Warm(ctx, a.permit)
		})
	}
	return record.Commit(store.Synced)
}

func (g *Gate) invoke(ctx context.Context, a *admitted, out *output) (_ tool.Result, err error) {
	defer contain(&err)
	a.permit.Secrets = map[string]string{}
	for _, name := range a.Effects.Secrets {
		if a.permit.Secrets[name], err = g.Secret(ctx, a.env.Agent, a.env.Principal, name); err != nil {
			return tool.Result{}, err
		}
	}
	out.given(a.permit.Secrets)
	a.wire.withhold(a.permit.Secrets)
	return a.Run(ctx, a.permit, out)
}

func (g *Gate) result(a *admitted, r tool.Result, out *output, took time.Duration) *v1.RunStreamEvent {
	result := &v1.ToolResult{
		CallId: a.Id, Tool: a.name, Failed: r.Failed, Duration: durationpb.New(took), Diffs: g.diffs(r.Diffs), Link: r.Link, Untrusted: r.Untrusted,
	}
	result.Aside = a.Purpose != ""
	if r.ExitCode != nil {
		result.ExitCode = new(int32(*r.ExitCode))
	}
	keeper := artifact.Keeper{Artifacts: g.Artifacts, Redactor: g.Redactor}
	for _, image := range r.Images[:min(len(r.Images), artifact.MaxCount)] {
		kept, err := keeper.KeepImage(a.env.Session, "image."+strings.TrimPrefix(image.MediaType, "image/"), image.Data)
		if err != nil {
			r.Text += "\n[An image was left out: " + err.Error() + "]"
			continue
		}
		result.Images = append(result.Images, kept)
	}
	result.Text, result.Artifact = out.close(text.Valid(out.redactor.String(r.Text)))
	if r.Untrusted {
		result.Text = labelUntrusted(result.Text)
	}
	return &v1.RunStreamEvent{Event: &v1.RunStreamEvent_ToolResult{ToolResult: result}}
}

package cron

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/schedule"
	"github.com/palyra/palyra/pkg/core/history"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/tool"
)

// What a routine carries from run to run is its last answer and its notes. What was written after reading
// untrusted content stays untrusted. It is therefore not in the prompt but behind the tool, so that a
// run's saved grants hold until it asks for it.

const notesToolName = "routine_notes"

func readMemory(ctx context.Context, q store.Querier, routine ids.ID) (*v1.RoutineMemory, error) {
	return store.Record[v1.RoutineMemory](q.QueryRow(ctx, "SELECT memory FROM routines WHERE id = ?", routine))
}

func changeMemory(tx *store.Tx, routine ids.ID, change func(*v1.RoutineMemory)) error {
	m, err := readMemory(context.Background(), tx, routine)
	if err != nil {
		return err
	}
	change(m)
	record, err := proto.Marshal(m)
	if err == nil {
		_, err = tx.Exec("UPDATE routines SET memory = coalesce(?, x'') WHERE id = ?", record, routine)
	}
	return err
}

// Memory returns what r carries from one run to the next.
func (s *Scheduler) Memory(ctx context.Context, r *v1.Routine) (*v1.RoutineMemory, error) {
	return readMemory(ctx, s.cfg.DB, ids.Of(r.Id))
}

func isUntrusted(m *v1.RoutineMemory) bool { return m.AnswerUntrusted || m.NotesUntrusted }

func recite(m *v1.RoutineMemory) string {
	var parts []string
	if m.Answer != "" {
		parts = append(parts, fmt.Sprintf("What you last reported, at %s:\n%s", m.AnswerTime.AsTime().Local().Format(time.RFC3339), m.Answer))
	}
	if m.Notes != "" {
		parts = append(parts, "Your notes:\n"+m.Notes)
	}
	return strings.Join(parts, "\n\n")
}

// brief tells a routine's model where it is.
func brief(r *v1.Routine, m *v1.RoutineMemory, now time.Time) string {
	if zone, err := schedule.LoadZone(r.Schedule.GetTimeZone()); err == nil {
		now = now.In(zone)
	}
	said := fmt.Sprintf("This is a scheduled routine, and it is %s. Your last message is sent to the user, who is not watching, "+
		"so make it complete in itself. If the task is to remind them, just write the reminder.", now.Format("15:04 MST"))
	if r.Schedule.GetAt() == nil {
		said += " If there is nothing worth telling, answer only " + quietWord + ". " + notesToolName + " keeps notes for your next run."
	}
	switch earlier := recite(m); {
	case earlier == "":
	case isUntrusted(m):
		said += "\n\nYou have run before. If the task depends on what you reported or noted then, as in telling what is new, " +
			"first gather today's material, and then call " + notesToolName + " with no arguments to compare."
	default:
		said += "\n\n" + strings.ReplaceAll(earlier, "</palyra", `<\/palyra`)
	}
	return history.Note(said)
}

type notesInput struct{ Notes *string }

func (s *Scheduler) notesTool() tool.Tool {
	return tool.New(tool.Spec{
		Name: notesToolName,
		Description: "With no arguments, read this routine's last report and its notes. " +
			"With notes, replace the notes that its next runs get, such as what has been reported already.",
		Schema: json.RawMessage(`{"type":"object","properties":{"notes":{"type":"string"}}}`),
	}, s.prepareNotes)
}

// prepareNotes declares no effect: the notes reach only this routine, and as trusted as their writer was.
func (s *Scheduler) prepareNotes(_ context.Context, env *tool.Env, in notesInput) (*tool.Action, error) {
	// Some models fill in every argument, and must not lose their notes by it.
	if in.Notes == nil || strings.TrimSpace(*in.Notes) == "" {
		return &tool.Action{Title: "read the notes", Kind: tool.Think, InOrder: true, Run: func(ctx context.Context, _ effect.Permit, _ io.Writer) (tool.Result, error) {
			m, err := readMemory(ctx, s.cfg.DB, env.Routine)
			if err != nil {
				return tool.Result{}, err
			}
			return tool.Result{Text: cmp.Or(recite(m), "There is no earlier report, and there are no notes."), Untrusted: isUntrusted(m)}, nil
		}}, nil
	}
	if len(*in.Notes) > MaxNotesBytes {
		return nil, fmt.Errorf("the notes are longer than %d KiB (cron.MaxNotesBytes); drop what is old", MaxNotesBytes>>10)
	}
	return &tool.Action{Title: "keep notes", Kind: tool.Think, InOrder: true, Run: func(ctx context.Context, _ effect.Permit, _ io.Writer) (tool.Result, error) {
		// A model may have written its report ahead of this call, and would then end with a mere "Done".
		const kept = "The notes are kept. The user gets only your last message, so put the whole report in that."
		return tool.Result{Text: kept}, s.keepNotes(ctx, env, *in.Notes)
	}}, nil
}

func (s *Scheduler) keepNotes(ctx context.Context, env *tool.Env, notes string) error {
	notes = s.cfg.Clean(notes)
	return s.cfg.DB.Write(ctx, store.Lazy, func(tx *store.Tx) error {
		untrusted := isTainted(ctx, tx, env.Session)
		return changeMemory(tx, env.Routine, func(m *v1.RoutineMemory) {
			m.Notes = notes
			m.NotesUntrusted = untrusted
		})
	})
}

// isTainted reports whether a session has read untrusted content, or may have.
func isTainted(ctx context.Context, q store.Querier, id ids.ID) bool {
	s, err := session.Get(ctx, q, id)
	return err != nil || s.Tainted
}

package run

import (
	"cmp"
	"fmt"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/core/agent"
	"github.com/palyra/palyra/pkg/core/gate"
	"github.com/palyra/palyra/pkg/core/loop"
	"github.com/palyra/palyra/pkg/store"
)

func (w *worker) maxTurns() int {
	return cmp.Or(w.cfg.Settings.Get().Run.MaxTurns, DefaultMaxTurns)
}

// statusAfter puts the reason why the loop stopped into words for the user.
func (w *worker) statusAfter(stop loop.Stop) status {
	switch stop {
	case loop.Done:
		return status{state: done}
	case loop.Refused:
		return status{failed, v1.StopReason_STOP_REASON_REFUSAL, "the model declined to answer; put the request another way, or try another model"}
	case loop.OutputLimit:
		return status{limited, v1.StopReason_STOP_REASON_MAX_TOKENS, "the answer reached the model's output limit"}
	case loop.TurnLimit:
		message := fmt.Sprintf("the run reached its limit of %d model turns (run.max_turns)", w.maxTurns())
		return status{limited, v1.StopReason_STOP_REASON_MAX_TURNS, message}
	case loop.Circling:
		const why = "the model repeated the same %.64s call %d times with no progress (run.MaxRepeats), so it was stopped; tell it what to try instead"
		message := fmt.Sprintf(why, w.record.view.Last().GetEvent().GetToolResult().GetTool(), MaxRepeats)
		return status{limited, v1.StopReason_STOP_REASON_NO_PROGRESS, message}
	}
	return status{state: failed, message: fmt.Sprintf("internal error: the loop stopped for the unknown reason %d", stop)}
}

// mayGoOn reports whether the run may pass a limit on output or turns by itself.
func (w *worker) mayGoOn() bool {
	stored := w.row.stored
	return stored.Request.AutoResume == v1.AutoResume_AUTO_RESUME_ON_CONTINUATION && stored.Continuations < MaxContinuations
}

// goOn takes the run past a limit.
func (w *worker) goOn(stop loop.Stop, limit status) error {
	if stop == loop.OutputLimit {
		w.record.Add(w.automaticPrompt("You reached the output limit. Continue from where you stopped."))
	}
	w.row.stored.Continuations++
	count := w.row.stored.Continuations
	w.record.Add(gate.Warning(fmt.Sprintf("%s; going on (%d of %d)", limit.message, count, MaxContinuations)))
	err := w.change(store.Lazy, func(tx *store.Tx, r *record) error {
		r.stored.Continuations = count
		return r.save(tx)
	})
	if err != nil {
		return err
	}
	return w.record.Refresh()
}

func (w *worker) automaticPrompt(text string) *v1.RunStreamEvent {
	message := &v1.MessageEnvelope{Text: text, Origin: &v1.Origin{Channel: w.row.Channel, Automatic: true}}
	return &v1.RunStreamEvent{Event: &v1.RunStreamEvent_Prompt{Prompt: message}}
}

// needsContinuing adds to a limit how the user can go on.
func (w *worker) needsContinuing(limit status) status {
	if w.row.stored.Continuations >= MaxContinuations {
		limit.message += fmt.Sprintf(" after going on %d times (run.MaxContinuations),", MaxContinuations)
	}
	limit.message += fmt.Sprintf(" and needs continuing: palyra agent run %s continue", sameAgain(w.row))
	return limit
}

// sameAgain returns the flags that go on in r's session as r did, and so in no looser a mode.
func sameAgain(r *record) string {
	flags := fmt.Sprintf("--session-id %s --agent %s --approval-mode %s", r.session(), r.Agent, agent.ModeWord(r.ApprovalMode))
	if name := r.stored.Request.Model; name != "" {
		flags += " --model '" + strings.ReplaceAll(name, "'", `'\''`) + "'"
	}
	for _, dir := range r.stored.Request.AddedFolders {
		flags += " --add-dir '" + strings.ReplaceAll(dir, "'", `'\''`) + "'"
	}
	if command := r.stored.Request.Until; command != "" {
		flags += " --until '" + strings.ReplaceAll(command, "'", `'\''`) + "'"
	}
	return flags
}

package loop

import (
	"context"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/core/history"
	"github.com/palyra/palyra/pkg/model"
)

// Config is one run's view of the world. An error from any of its functions ends
// the loop, which returns it as it is.
type Config struct {
	// View is the conversation. Record keeps it up to date.
	View *history.View
	// Request has the parts that stay the same for every call to the model.
	Request model.Request
	// Brief, if set, is called before each call to the model. It may change the system prompt and the tools
	// of Request, and add to View what the model should be told.
	Brief func(context.Context, Model, *model.Request) error
	// Waits, if set, reports whether calls only wait for something that is under way.
	Waits func([]*history.Call) bool
	// Blanks says that old tool output may be cleared when the window fills, but for that of the tools in Kept.
	Blanks bool
	Kept   []string
	// Model is called at first need, so a run that only has calls to finish needs no key.
	Model func(context.Context) (Model, error)
	// Pass is the gate. It records a result for each call, or returns an error.
	Pass func(context.Context, []*history.Call) error
	// Steer adds the prompts that steer this run to View, and reports whether there were any.
	Steer func() (bool, error)
	// CheckBudget is asked before each call to the model.
	CheckBudget func(context.Context) error
	Record      Recorder
	// Redactor masks all that the model writes, before it is recorded.
	Redactor *redact.Redactor
	// Seal encrypts the original of a message that had a secret masked.
	Seal     func(*v1.ModelMessage) ([]byte, error)
	Progress Progress
	Limits   Limits
}

// Model is what the loop needs of a *model.Route.
type Model interface {
	Name() string
	Info() model.Info
	Inspect(context.Context, func(model.Event)) error
	Generate(context.Context, model.Request, func(model.Event)) (*model.Response, error)
}

// Progress is how far a run has come.
type Progress struct {
	// Turns counts the model's answers in this run.
	Turns int
	// ContextTokens is the provider's count of the conversation at its last answer.
	ContextTokens int
}

// Limits keep a loop from going on for ever.
type Limits struct {
	// Turns is how many answers the model may give. It is asked before each.
	Turns func() int
	// Repeats is how often the same calls may get the same results in a row.
	Repeats int
}

// Recorder is the loop's way into the journal. What it is given is queued, in
// order, and is on disk after a Refresh at the latest.
type Recorder interface {
	Add(events ...*v1.RunStreamEvent)
	// Stream queues more of a message that is being written.
	Stream(piece Piece, text string)
	// End queues a message that is finished, or that an abort cut short.
	End(message *v1.JournalEvent)
	// Charge queues what a call to the model used. If the call gave an answer,
	// that comes with it, so that no answer is ever recorded unpaid.
	Charge(report *v1.UsageReport, answer *v1.JournalEvent)
	// Refresh commits what is queued, and brings the View up to date with it. It
	// does not add an answer that is the View's last event already.
	Refresh() error
	// Reload is Refresh for after a compaction: the View is read afresh.
	Reload(context.Context) error
}

// Piece says which part of which message some streamed text belongs to.
type Piece struct {
	Message  ids.ID
	Attempt  int32
	Thinking bool
}

// clean returns s as it may be recorded.
func (l *Loop) clean(s string) string { return text.Valid(l.cfg.Redactor.String(s)) }

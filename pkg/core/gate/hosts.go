package gate

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/policy"
	"github.com/palyra/palyra/pkg/tool"
)

// carrierPoll is how often a job with a question looks for a call to put it.
const carrierPoll = 20 * time.Millisecond

// A hostJudge is the proxy.Judge of one command. Rules and grants are read for each connection.
// The mode, and whether the session is tainted, are as when the command started.
type hostJudge struct {
	gate                *Gate
	in                  policy.Input
	session, owner, run ids.ID
	principal, title    string
	flight              *flight
	// life ends with the command. It is nil until that starts.
	life atomic.Pointer[context.Context]
	// turn is held by the connection that is asking, so that those beside it share the answer.
	turn chan struct{}

	// project is the workspace that grants belong to.
	project string

	mu sync.Mutex // guards the rest
	// answers has nil for each subject that was allowed, and for the others why not.
	answers map[string]error
	noted   map[string]bool
}

func newHostJudge(g *Gate, s *Scope, a *admitted) *hostJudge {
	return &hostJudge{
		gate: g, session: s.Env.Session, owner: s.Owner, run: s.Env.Run, principal: s.Env.Principal, title: a.Title, flight: a.flight,
		project: s.project(),
		in:      policy.Input{Tool: a.name, Mode: s.Mode, Roots: s.Env.Roots, Sandbox: s.Sandbox, NoUndo: s.NoUndo, Tainted: s.Tainted.Load()},
		turn:    make(chan struct{}, 1), answers: map[string]error{}, noted: map[string]bool{},
	}
}

func (j *hostJudge) context() context.Context { return *j.life.Load() }

func (j *hostJudge) decide(c effect.Connection) policy.Decision {
	in := j.in
	in.Rules = policy.FromConfig(j.gate.Config().Policy)
	in.Grants, _ = j.gate.Approvals.Rules(j.context(), j.principal, j.project, j.owner) // without them, it asks
	return policy.DecideConnection(in, c)
}

// subject names what an answer holds for.
func subject(c effect.Connection, d policy.Decision) string {
	switch {
	case d.Rule == policy.RuleRegistries:
		return "the package registries"
	case c.Private:
		return c.Destination + " at its private address"
	}
	return c.Destination
}

var errNeedsAnswer = errors.New("no rule allows it")

// verdict returns nil, a refusal or errNeedsAnswer.
func (j *hostJudge) verdict(c effect.Connection) (policy.Decision, error) {
	d := j.decide(c)
	switch d.Verdict {
	case policy.Allowed:
		return d, nil
	case policy.Denied:
		return d, fmt.Errorf("the rule %q denies it: %s", d.Rule, d.Reason)
	}
	about := subject(c, d)
	j.mu.Lock()
	defer j.mu.Unlock()
	answer, answered := j.answers[about]
	if !answered && j.gate.Network.mail.takeYes(j.session, j.run, about) {
		j.answers[about] = nil
	} else if !answered {
		return d, errNeedsAnswer
	}
	return d, answer
}

func (j *hostJudge) Allows(c effect.Connection) bool {
	_, err := j.verdict(c)
	return err == nil
}

func (j *hostJudge) Permit(c effect.Connection) error {
	_, err := j.verdict(c)
	if errors.Is(err, errNeedsAnswer) && c.Unasked {
		err = fmt.Errorf("%w. The user can add %s to policy.allow in config.toml", err, ruleFor(j.in.Tool, c))
	} else if errors.Is(err, errNeedsAnswer) {
		err = j.ask(c)
	}
	if err == nil {
		return nil
	}
	if j.context().Err() == nil {
		j.noteRefusal(c, err)
	}
	return refused(c, err)
}

func refused(c effect.Connection, why error) error {
	what := "a connection"
	if c.Sends && !c.Unasked {
		what = "an upload"
	}
	return fmt.Errorf("%s to %s was refused: %w", what, c.Destination, why)
}

func (j *hostJudge) noteRefusal(c effect.Connection, why error) {
	j.Note("In the sandbox, " + refused(c, why).Error() + ".")
}

func ruleFor(tool string, c effect.Connection) string {
	if c.Private {
		return fmt.Sprintf("{ tool = %q, host = %q, private = true }", tool, c.Destination)
	}
	return fmt.Sprintf("{ tool = %q, host = %q }", tool, c.Destination)
}

// Note passes each text on once.
func (j *hostJudge) Note(note string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.noted[note] && len(j.noted) < maxNotes {
		j.noted[note] = true
		j.gate.Network.mail.post(j.session, note, "")
	}
}

// ask puts a connection to the user, and waits for the answer or the command's end.
func (j *hostJudge) ask(c effect.Connection) error {
	ctx := j.context()
	select {
	case j.turn <- struct{}{}:
		defer func() { <-j.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	d, err := j.verdict(c)
	if !errors.Is(err, errNeedsAnswer) {
		return err
	}
	j.mu.Lock()
	asked := len(j.answers)
	j.mu.Unlock()
	if asked >= MaxHostQuestions {
		return fmt.Errorf("the command has asked about %d hosts already (gate.MaxHostQuestions)", MaxHostQuestions)
	}
	a := &ask{decision: d, answer: make(chan bool, 1), answered: func(answer *v1.ToolDecision) { j.record(c, d, answer) }}
	carrier, err := j.hand(ctx, a)
	if err != nil {
		return err
	}
	select {
	case <-a.answer:
	case <-carrier.ctx.Done():
	case <-ctx.Done():
	}
	if _, err = j.verdict(c); errors.Is(err, errNeedsAnswer) {
		return errors.New("nobody answered the question")
	}
	return err
}

// hand gives a question to the command's own call. A job's call is over, so the session's next command takes it.
func (j *hostJudge) hand(ctx context.Context, a *ask) (*flight, error) {
	a.waiting = "The command waits"
	select {
	case j.flight.asks <- a:
		return j.flight, nil
	case <-j.flight.done:
	case <-ctx.Done():
	}
	a.waiting = "The job waits"
	a.decision.Reason = fmt.Sprintf("in the job %q, %s", text.Line(j.title, 120), a.decision.Reason)
	for end := time.Now().Add(MaxJobWait); time.Now().Before(end) && ctx.Err() == nil; {
		var asks chan *ask // nil blocks
		stored, _ := j.gate.Network.carriers.Load(j.session)
		carrier, _ := stored.(*flight)
		if carrier != nil {
			asks = carrier.asks
		}
		select {
		case asks <- a:
			return carrier, nil
		case <-time.After(carrierPoll):
		}
	}
	return nil, errors.New("a job can ask the user only while a call to shell or shell_jobs runs, and none did (gate.MaxJobWait)")
}

// record keeps an answer. A yes that comes after the command has given up holds for the run's next try.
func (j *hostJudge) record(c effect.Connection, d policy.Decision, answer *v1.ToolDecision) {
	about := subject(c, d)
	var refusal error
	switch {
	case answer.Allowed:
	case answer.Rule == RuleUnattended:
		refusal = errors.New("it needs a person, and nobody is there. Find another way, or go on with the rest")
	case answer.Reason == "":
		refusal = errors.New("the user denied it")
	default:
		refusal = errors.New("the user denied it: " + answer.Reason)
	}
	j.mu.Lock()
	j.answers[about] = refusal
	j.mu.Unlock()
	switch {
	case refusal != nil: // Permit may have stopped waiting
		j.noteRefusal(c, refusal)
	case j.context().Err() != nil:
		if j.decide(c).Verdict == policy.Asks {
			j.gate.Network.mail.keepYes(j.session, j.run, about)
		}
		j.Note("The command gave up before the user allowed " + about + ". Run it again.")
	}
}

// carry lets a running command put the questions of its session's jobs, until done is called.
func (g *Gate) carry(s *Scope, a *admitted) (done func()) {
	if g.Network == nil || a.beside || a.Kind != tool.Execute && a.name != "shell_jobs" {
		return func() {}
	}
	g.Network.carriers.Store(s.Env.Session, a.flight)
	return func() { g.Network.carriers.Delete(s.Env.Session) }
}

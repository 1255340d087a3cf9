// Package metrics counts what a daemon does, and writes that in Prometheus's
// text format. It has no client library, which would slow every start.
//
// Counters follow what is committed to the journal, and begin at zero with the
// process. Gauges are read at each scrape. Released names and labels never change.
package metrics

import (
	"context"
	"runtime"
	"strings"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/build"
	"github.com/palyra/palyra/pkg/journal"
	"github.com/palyra/palyra/pkg/store"
)

// Metrics is safe for concurrent use. The methods that count never block for long.
type Metrics struct {
	db      *store.DB
	journal *journal.Journal
	started time.Time

	models, tools names
	families      []*family

	runs, requests, retries, tokens, cached, cost, firstToken *family
	calls, callTime, rpcs, commitTime, commitFailures         *family
}

// New returns the metrics of a daemon that started at a time, and has the
// database and the journal report to them. Call it before either is written to.
func New(db *store.DB, events *journal.Journal, started time.Time) *Metrics {
	m := &Metrics{db: db, journal: events, started: started}
	m.runs = m.counter("palyra_runs_ended_total", "Runs that reached a final state.", "state")
	m.requests = m.counter("palyra_model_requests_total", "Requests to a model's server, retries included.", "model", "outcome")
	m.retries = m.counter("palyra_model_retries_total", "Requests that repeated a failed one to the same model.", "model")
	m.tokens = m.counter("palyra_model_tokens_total", "Tokens of input, cached or not, and of output.", "model", "type")
	m.cached = m.counter("palyra_model_cached_tokens_total", "The part of the input that was read from or written to the provider's cache.", "model", "type")
	m.cost = m.counter("palyra_model_cost_usd_total", "The cost of the calls whose price is known, in US dollars.", "model")
	m.firstToken = m.histogram("palyra_model_first_token_seconds", "The wait for a model's first text or thinking, retries included.",
		[]float64{.01, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300}, "model")
	m.calls = m.counter("palyra_tool_calls_total", "Tool calls that got their result.", "tool", "outcome")
	m.callTime = m.histogram("palyra_tool_duration_seconds", "How long tool calls ran.", []float64{.001, .005, .025, .1, .5, 1, 5, 15, 60, 300, 1800}, "tool")
	m.rpcs = m.counter("palyra_rpc_requests_total", "RPCs that ended.", "service", "method", "code")
	m.commitTime = m.histogram("palyra_database_commit_seconds", "How long a group of writes took to commit.",
		[]float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .1, .5, 2.5}, "durability")
	m.commitFailures = m.counter("palyra_database_commit_failures_total", "Commits that failed because of the disk or the file.")

	// A rate misses a series' first rise unless it has seen the zero.
	for state := v1.RunState_RUN_STATE_DONE; state <= v1.RunState_RUN_STATE_MERGED; state++ {
		m.runs.add(0, values{stateLabel(state)})
	}
	m.commitFailures.add(0, values{})
	db.Observe(m.commit)
	events.Observe(m.event)
	return m
}

func (m *Metrics) counter(name, help string, labels ...string) *family {
	return m.histogram(name, help, nil, labels...)
}

func (m *Metrics) histogram(name, help string, bounds []float64, labels ...string) *family {
	f := &family{name: name, help: help, labels: labels, bounds: bounds, series: map[values]*series{}}
	m.families = append(m.families, f)
	return f
}

func stateLabel(state v1.RunState) string {
	return strings.ToLower(strings.TrimPrefix(state.String(), "RUN_STATE_"))
}

// ModelRequest counts one HTTP request to a model.
func (m *Metrics) ModelRequest(model, outcome string, retry bool) {
	model = m.models.label(model)
	if m.requests.add(1, values{model, outcome}); retry {
		m.retries.add(1, values{model})
	}
}

// RPC counts a call of a procedure, such as /palyra.v1.GatewayService/Run.
func (m *Metrics) RPC(procedure, code string) {
	service, method, _ := strings.Cut(strings.TrimPrefix(procedure, "/"), "/")
	m.rpcs.add(1, values{service, method, code})
}

func (m *Metrics) commit(d store.Durability, took time.Duration, failed bool) {
	switch {
	case failed:
		m.commitFailures.add(1, values{})
	case d == store.Synced:
		m.commitTime.observe(took, values{"synced"})
	default:
		m.commitTime.observe(took, values{"lazy"})
	}
}

func (m *Metrics) event(e *v1.RunStreamEvent) {
	switch e := e.Event.(type) {
	case *v1.RunStreamEvent_Status:
		if e.Status.State >= v1.RunState_RUN_STATE_DONE {
			m.runs.add(1, values{stateLabel(e.Status.State)})
		}
	case *v1.RunStreamEvent_Usage:
		m.usage(e.Usage)
	case *v1.RunStreamEvent_ToolResult:
		m.toolResult(e.ToolResult)
	}
}

func (m *Metrics) usage(report *v1.UsageReport) {
	model, u := m.models.label(report.Model), report.Call
	m.tokens.add(float64(max(u.GetInputTokens(), 0)), values{model, "input"})
	m.tokens.add(float64(max(u.GetOutputTokens(), 0)), values{model, "output"})
	m.cached.add(float64(max(u.GetCacheReadTokens(), 0)), values{model, "read"})
	m.cached.add(float64(max(u.GetCacheWriteTokens(), 0)), values{model, "write"})
	if u.GetCostUsd() > 0 {
		m.cost.add(u.GetCostUsd(), values{model})
	}
	if wait := report.FirstOutput.AsDuration(); wait > 0 {
		m.firstToken.observe(wait, values{model})
	}
}

func (m *Metrics) toolResult(r *v1.ToolResult) {
	if r.Duration == nil { // it was denied or invalid, so its name may be any that a model makes up
		m.calls.add(1, values{"", "not_run"})
		return
	}
	tool, outcome := m.tools.label(r.Tool), "ok"
	if r.Failed {
		outcome = "failed"
	}
	m.calls.add(1, values{tool, outcome})
	m.callTime.observe(r.Duration.AsDuration(), values{tool})
}

// Text returns a scrape. What cannot be read now is left out, so that a daemon
// in trouble can still be watched.
func (m *Metrics) Text(ctx context.Context) []byte {
	e := new(exposition)
	e.gauge("palyra_build_info", "Always 1; the labels name the build.", 1, "version", build.Version, "goversion", runtime.Version())
	m.writeStored(ctx, e)
	e.gauge("palyra_watchers", "Watches of runs and sessions that are open.", float64(m.journal.Watchers()))
	for _, f := range m.families {
		f.write(e)
	}
	writeProcess(e, m.started)
	return e.Bytes()
}

func (m *Metrics) writeStored(ctx context.Context, e *exposition) {
	file, log := m.db.Size()
	e.gauge("palyra_database_size_bytes", "The size of the database's file.", float64(file))
	e.gauge("palyra_database_wal_size_bytes", "The size of its write-ahead log.", float64(log))
	var queued, running, waiting, parked, pending float64
	err := m.db.QueryRow(ctx, `SELECT total(state = ?), total(state = ?), total(state = ?), total(state = ?),
		(SELECT count(*) FROM approvals WHERE state = ?) FROM runs INDEXED BY runs_open WHERE open`,
		v1.RunState_RUN_STATE_QUEUED, v1.RunState_RUN_STATE_RUNNING, v1.RunState_RUN_STATE_WAITING_APPROVAL, v1.RunState_RUN_STATE_PARKED,
		v1.ApprovalState_APPROVAL_STATE_PENDING).Scan(&queued, &running, &waiting, &parked, &pending)
	if err != nil {
		return
	}
	const open = "palyra_runs_open"
	e.gauge(open, "Runs that have not ended.", queued, "state", "queued")
	e.sample(open, running, "state", "running")
	e.sample(open, waiting, "state", "waiting_approval")
	e.sample(open, parked, "state", "parked")
	e.gauge("palyra_approvals_pending", "Approvals that wait for an answer.", pending)
}

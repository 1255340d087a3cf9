// Package metrics counts what a daemon does, and writes that in Prometheus's
// text format.
//
// Counters follow what is committed to the journal, and begin at zero with the
// process. Gauges are read at each scrape. Released names and labels never change.
package metrics

import (
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/journal"
)

// Metrics is safe for concurrent use. The methods that count never block for long.
type Metrics struct {
	db      *store.DB
	journal *journal.Journal

	models, tools names
	counters      *prometheus.Registry

	runs, requests, retries, tokens, cached, cost *prometheus.CounterVec
	calls, rpcs, commitFailures                   *prometheus.CounterVec
	firstToken, callTime, commitTime              *prometheus.HistogramVec
}

// New returns the metrics of a daemon, and has the database and the journal
// report to them. Call it before either is written to.
func New(db *store.DB, events *journal.Journal) *Metrics {
	m := &Metrics{db: db, journal: events, counters: prometheus.NewRegistry()}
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
		m.runs.WithLabelValues(stateLabel(state)).Add(0)
	}
	m.commitFailures.WithLabelValues().Add(0)
	db.Observe(m.commit)
	events.Observe(m.event)
	return m
}

func (m *Metrics) counter(name, help string, labels ...string) *prometheus.CounterVec {
	counter := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	m.counters.MustRegister(counter)
	return counter
}

func (m *Metrics) histogram(name, help string, bounds []float64, labels ...string) *prometheus.HistogramVec {
	histogram := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: bounds}, labels)
	m.counters.MustRegister(histogram)
	return histogram
}

func stateLabel(state v1.RunState) string {
	return strings.ToLower(strings.TrimPrefix(state.String(), "RUN_STATE_"))
}

// ModelRequest counts one HTTP request to a model.
func (m *Metrics) ModelRequest(model, outcome string, retry bool) {
	model = m.models.label(model)
	m.requests.WithLabelValues(model, outcome).Inc()
	if retry {
		m.retries.WithLabelValues(model).Inc()
	}
}

// RPC counts a call of a procedure, such as /palyra.v1.GatewayService/Run.
func (m *Metrics) RPC(procedure, code string) {
	service, method, _ := strings.Cut(strings.TrimPrefix(procedure, "/"), "/")
	m.rpcs.WithLabelValues(service, method, code).Inc()
}

func (m *Metrics) commit(d store.Durability, took time.Duration, failed bool) {
	switch {
	case failed:
		m.commitFailures.WithLabelValues().Inc()
	case d == store.Synced:
		m.commitTime.WithLabelValues("synced").Observe(took.Seconds())
	default:
		m.commitTime.WithLabelValues("lazy").Observe(took.Seconds())
	}
}

func (m *Metrics) event(e *v1.RunStreamEvent) {
	switch e := e.Event.(type) {
	case *v1.RunStreamEvent_Status:
		if e.Status.State >= v1.RunState_RUN_STATE_DONE {
			m.runs.WithLabelValues(stateLabel(e.Status.State)).Inc()
		}
	case *v1.RunStreamEvent_Usage:
		m.usage(e.Usage)
	case *v1.RunStreamEvent_ToolResult:
		m.toolResult(e.ToolResult)
	}
}

func (m *Metrics) usage(report *v1.UsageReport) {
	model, u := m.models.label(report.Model), report.Call
	m.tokens.WithLabelValues(model, "input").Add(float64(max(u.GetInputTokens(), 0)))
	m.tokens.WithLabelValues(model, "output").Add(float64(max(u.GetOutputTokens(), 0)))
	m.cached.WithLabelValues(model, "read").Add(float64(max(u.GetCacheReadTokens(), 0)))
	m.cached.WithLabelValues(model, "write").Add(float64(max(u.GetCacheWriteTokens(), 0)))
	if u.GetCostUsd() > 0 {
		m.cost.WithLabelValues(model).Add(u.GetCostUsd())
	}
	if wait := report.FirstOutput.AsDuration(); wait > 0 {
		m.firstToken.WithLabelValues(model).Observe(wait.Seconds())
	}
}

func (m *Metrics) toolResult(r *v1.ToolResult) {
	if r.Duration == nil { // it was denied or invalid, so its name may be any that a model makes up
		m.calls.WithLabelValues("", "not_run").Inc()
		return
	}
	tool, outcome := m.tools.label(r.Tool), "ok"
	if r.Failed {
		outcome = "failed"
	}
	m.calls.WithLabelValues(tool, outcome).Inc()
	m.callTime.WithLabelValues(tool).Observe(r.Duration.AsDuration().Seconds())
}

package metrics

import (
	"bytes"
	"context"
	"runtime"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/build"
)

// ContentType names the format that Metrics.Text writes.
const ContentType = "text/plain; version=0.0.4; charset=utf-8"

// Text returns a scrape. What cannot be read now is left out, so that a daemon
// in trouble can still be watched.
func (m *Metrics) Text(ctx context.Context) []byte {
	// The default gatherer has the library's metrics of Go and of the process.
	families, _ := prometheus.Gatherers{m.counters, m.gauges(ctx), prometheus.DefaultGatherer}.Gather()
	var text bytes.Buffer
	for _, family := range families {
		_, _ = expfmt.MetricFamilyToText(&text, family)
	}
	return text.Bytes()
}

// gauges reads the present state into a registry that serves one scrape.
func (m *Metrics) gauges(ctx context.Context) prometheus.Gatherer {
	registry := prometheus.NewRegistry()
	gauge := func(name, help string, value float64, labels prometheus.Labels) {
		opts := prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}
		registry.MustRegister(prometheus.NewGaugeFunc(opts, func() float64 { return value }))
	}
	built := prometheus.Labels{"version": build.Version, "goversion": runtime.Version()}
	gauge("palyra_build_info", "Always 1; the labels name the build.", 1, built)
	gauge("palyra_watchers", "Watches of runs and sessions that are open.", float64(m.journal.Watchers()), nil)
	file, log := m.db.Size()
	gauge("palyra_database_size_bytes", "The size of the database's file.", float64(file), nil)
	gauge("palyra_database_wal_size_bytes", "The size of its write-ahead log.", float64(log), nil)

	var queued, running, waiting, parked, pending float64
	err := m.db.QueryRow(ctx, `SELECT total(state = ?), total(state = ?), total(state = ?), total(state = ?),
		(SELECT count(*) FROM approvals WHERE state = ?) FROM runs INDEXED BY runs_open WHERE open`,
		v1.RunState_RUN_STATE_QUEUED, v1.RunState_RUN_STATE_RUNNING,
		v1.RunState_RUN_STATE_WAITING_APPROVAL, v1.RunState_RUN_STATE_PARKED,
		v1.ApprovalState_APPROVAL_STATE_PENDING).Scan(&queued, &running, &waiting, &parked, &pending)
	if err != nil {
		return registry
	}
	open := map[string]float64{"queued": queued, "running": running, "waiting_approval": waiting, "parked": parked}
	for state, count := range open {
		gauge("palyra_runs_open", "Runs that have not ended.", count, prometheus.Labels{"state": state})
	}
	gauge("palyra_approvals_pending", "Approvals that wait for an answer.", pending, nil)
	return registry
}

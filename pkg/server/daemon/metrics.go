package daemon

import (
	"net/http"

	"github.com/palyra/palyra/pkg/server/metrics"
	"github.com/palyra/palyra/pkg/store/journal"
)

// wireMetrics comes before anything writes.
func (d *daemon) wireMetrics(events *journal.Journal) {
	d.api.Metrics = metrics.New(d.db, events)
	d.api.Handle("GET /metrics", http.HandlerFunc(d.api.ServeMetrics))
}

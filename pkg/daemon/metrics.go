package daemon

import (
	"net/http"
	"time"

	"github.com/palyra/palyra/pkg/journal"
	"github.com/palyra/palyra/pkg/metrics"
)

// wireMetrics comes before anything writes.
func (d *daemon) wireMetrics(events *journal.Journal, started time.Time) {
	d.api.Metrics = metrics.New(d.db, events, started)
	d.api.Handle("GET /metrics", http.HandlerFunc(d.api.ServeMetrics))
}

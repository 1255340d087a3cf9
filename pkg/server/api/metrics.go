package api

import (
	"errors"
	"net/http"

	"connectrpc.com/connect"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/server/metrics"
)

// ServeMetrics answers a scrape by Prometheus.
func (s *Server) ServeMetrics(w http.ResponseWriter, r *http.Request) {
	if _, err := s.permit(r.Context(), r.Header, r.URL.Path, v1.Right_RIGHT_READ); err != nil {
		status := http.StatusForbidden
		if err.Code() == connect.CodeUnauthenticated {
			w.Header().Set("WWW-Authenticate", "Bearer")
			status = http.StatusUnauthorized
		}
		http.Error(w, err.Message(), status)
		return
	}
	w.Header().Set("Content-Type", metrics.ContentType)
	_, _ = w.Write(s.Metrics.Text(r.Context()))
}

// count notes how an RPC ended. Its error has been given its code.
func (s *Server) count(spec connect.Spec, err error) {
	if s.Metrics == nil {
		return
	}
	code := "ok"
	if coded, failed := errors.AsType[*connect.Error](err); failed {
		code = coded.Code().String()
	}
	s.Metrics.RPC(spec.Procedure, code)
}

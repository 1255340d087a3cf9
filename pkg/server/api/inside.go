package api

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"

	"connectrpc.com/connect"
)

// Inside returns a way to the API that uses no network, for code in the daemon
// that acts for the caller of the RPC in ctx. Its calls carry that caller's token,
// and pass the same checks as any other. They must be unary.
func (s *Server) Inside(ctx context.Context) http.RoundTripper {
	way := inside{mux: &s.mux}
	if call, ok := connect.CallInfoForHandlerContext(ctx); ok {
		way.authorization = call.RequestHeader().Get("Authorization")
	}
	return way
}

type inside struct {
	mux           *http.ServeMux
	authorization string
}

func (in inside) RoundTrip(r *http.Request) (*http.Response, error) {
	defer r.Body.Close()
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", in.authorization)
	reply := &recorded{header: http.Header{}}
	in.mux.ServeHTTP(reply, r)
	return &http.Response{StatusCode: cmp.Or(reply.status, http.StatusOK), Header: reply.header, Body: io.NopCloser(&reply.Buffer), Request: r}, nil
}

// recorded is a response that is kept in memory.
type recorded struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *recorded) Header() http.Header    { return r.header }
func (r *recorded) WriteHeader(status int) { r.status = status }

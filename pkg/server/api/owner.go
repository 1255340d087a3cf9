package api

import "net/http"

// AsOwner is like Inside, for code that acts for the daemon's owner when no RPC is in progress.
func (s *Server) AsOwner() http.RoundTripper {
	return inside{mux: &s.mux, authorization: "Bearer " + s.OwnerToken}
}

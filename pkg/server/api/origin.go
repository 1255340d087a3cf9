package api

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"connectrpc.com/connect"

	"github.com/palyra/palyra/pkg/base/access"
)

// admit keeps web pages out. A page cannot forge Origin, and one that has
// rebound its name to this machine still sends that name as the Host.
func (s *Server) admit(w http.ResponseWriter, r *http.Request) bool {
	if !s.AnyHost && !access.IsLoopback(r.Host) && !s.isPublic("https://"+r.Host) {
		return refuse(w, r, "the Host header names another site; call the daemon at 127.0.0.1 or localhost, or set console.url to the address of your proxy")
	}
	origin := r.Header.Get("Origin")
	if origin == "" || s.isPublic(origin) || origin == "http://"+r.Host && r.TLS == nil || origin == "https://"+r.Host && r.TLS != nil {
		return true
	}
	if !slices.ContainsFunc(s.AllowedOrigins(), func(allowed string) bool { return strings.EqualFold(strings.TrimSuffix(allowed, "/"), origin) }) {
		return refuse(w, r, "this origin may not call the daemon; add it to daemon.allowed_origins in config.toml")
	}
	h := w.Header()
	h.Set("Access-Control-Allow-Origin", origin)
	h.Set("Access-Control-Expose-Headers", "Grpc-Status, Grpc-Message, Grpc-Status-Details-Bin")
	h.Add("Vary", "Origin")
	if r.Method != http.MethodOptions {
		return true
	}
	h.Set("Access-Control-Allow-Methods", "GET, POST")
	h.Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Connect-Protocol-Version, Connect-Timeout-Ms, Grpc-Timeout, X-Grpc-Web, X-User-Agent")
	h.Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
	return false
}

func (s *Server) isPublic(origin string) bool {
	return s.PublicOrigin != nil && strings.EqualFold(strings.TrimSuffix(origin, ":443"), s.PublicOrigin())
}

func refuse(w http.ResponseWriter, r *http.Request, why string) bool {
	// Always in the plain form, with status 403: a streaming protocol's would say 200.
	plain := r.Clone(r.Context())
	plain.Header.Set("Content-Type", "application/json")
	_ = connect.NewErrorWriter().Write(w, plain, connect.NewError(connect.CodePermissionDenied, errors.New(why)))
	return false
}

package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"connectrpc.com/connect"

	"github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/tool/browser/sidecar"
)

// Browserd returns the handler of browserd, for a server that knows only
// OwnerToken. Whoever holds that may call for another, as the daemon does.
func (s *Server) Browserd(service palyrav1connect.BrowserServiceHandler) http.Handler {
	onBehalf := connect.UnaryInterceptorFunc(func(next connect.UnaryFunc) connect.UnaryFunc {
		return func(ctx context.Context, req connect.AnyRequest) (connect.AnyResponse, error) {
			if header := req.Header().Get(sidecar.CallerHeader); header != "" {
				var caller access.Caller
				if err := json.Unmarshal([]byte(header), &caller); err != nil {
					return nil, connect.NewError(connect.CodeInvalidArgument, err)
				}
				ctx = access.With(ctx, caller)
			}
			return next(ctx, req)
		}
	})
	s.Mount(palyrav1connect.NewBrowserServiceHandler(service, append(s.Options(), connect.WithInterceptors(onBehalf))...))
	handler := s.Handler()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if secret := bearer(r.Header); s.isOwners(secret) || secret == "" && r.Method == http.MethodOptions {
			handler.ServeHTTP(w, r)
			return
		}
		_ = connect.NewErrorWriter().Write(w, r, connect.NewError(connect.CodeUnauthenticated,
			errors.New(`browserd has a token of its own; send the header "Authorization: Bearer $(palyra browserd token)"`)))
	})
}

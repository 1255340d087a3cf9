// Package api holds the RPC handlers, a file a service, and the checks that
// stand before all of them. Handlers are thin: features do the work, and errors
// get their codes here.
package api

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"runtime/debug"
	"strconv"
	"strings"
	"sync/atomic"

	"connectrpc.com/connect"
	"connectrpc.com/grpchealth"
	"connectrpc.com/grpcreflect"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/safety/token"
	"github.com/palyra/palyra/pkg/server/metrics"
)

// Server serves gRPC, gRPC-Web and Connect from the same handlers. Set its
// fields and mount its services before it takes requests.
type Server struct {
	// OwnerToken is the token in Palyra's home.
	OwnerToken string
	// Tokens knows all the others.
	Tokens *token.Store
	// AllowedOrigins returns the web origins that may call the API.
	AllowedOrigins func() []string
	// PublicOrigin, if set, returns the HTTPS origin of a proxy in front of the daemon, or "".
	PublicOrigin func() string
	// AnyHost accepts every Host header. That is safe only under TLS, where a
	// name that was rebound to this machine fails the certificate check.
	AnyHost  bool
	Redactor *redact.Redactor
	Log      *slog.Logger
	// Metrics is nil on a server that is not scraped.
	Metrics *metrics.Metrics

	mux      http.ServeMux
	services []string
	inFlight atomic.Int64
}

// Options returns the options that every service's handler must be made with.
func (s *Server) Options() []connect.HandlerOption {
	return append(s.commonOptions(), connect.WithRequestGate(s.authorize))
}

func (s *Server) commonOptions() []connect.HandlerOption {
	return []connect.HandlerOption{
		connect.WithInterceptors(interceptor{s}),
		connect.WithCodec(weighed{}),
		connect.WithCodec(strictJSON("json")),
		connect.WithCodec(strictJSON("json; charset=utf-8")),
		connect.WithReadMaxBytes(MaxRequestBytes),
		connect.WithCompressMinBytes(math.MaxInt32), // on one machine it only costs time
		connect.WithRecover(func(_ context.Context, spec connect.Spec, _ http.Header, p any) error {
			s.Log.Error("a handler panicked", "rpc", spec.Procedure, "panic", p, "stack", string(debug.Stack()))
			return connect.NewError(connect.CodeInternal, errors.New("internal error; `palyra daemon logs` has more"))
		}),
	}
}

// Mount adds a service, as its generated constructor returns it.
func (s *Server) Mount(path string, handler http.Handler) {
	s.services = append(s.services, strings.Trim(path, "/"))
	s.mux.Handle(path, handler)
}

// Handle adds a route that is not an RPC. It is behind the Host and Origin
// checks, but must authenticate its callers itself.
func (s *Server) Handle(pattern string, handler http.Handler) { s.mux.Handle(pattern, handler) }

// Handler adds reflection and health for what is mounted, and returns the whole.
func (s *Server) Handler() http.Handler {
	s.Mount(grpchealth.NewHandler(grpchealth.NewStaticChecker(s.services...), s.Options()...))
	reflector := grpcreflect.NewStaticReflector(s.services...)
	s.mux.Handle(grpcreflect.NewHandlerV1(reflector, s.Options()...))
	s.mux.Handle(grpcreflect.NewHandlerV1Alpha(reflector, s.Options()...))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.inFlight.Add(1)
		defer s.inFlight.Add(-1)
		if !s.admit(w, r) {
			return
		}
		if secret := bearer(r.Header); secret != "" && !s.isOwners(secret) {
			// Revoking a token also ends the streams that it has open.
			ctx, release := s.Tokens.Hold(r.Context(), secret)
			defer release()
			r = r.WithContext(ctx)
		}
		s.mux.ServeHTTP(w, r)
	})
}

// InFlight returns how many requests are being served, streams included.
func (s *Server) InFlight() int { return int(s.inFlight.Load()) }

// Caller returns who holds the bearer token in a request's header.
func (s *Server) Caller(ctx context.Context, header http.Header) (access.Caller, error) {
	switch secret := bearer(header); {
	case secret == "":
		return access.Caller{}, errors.New(`there is no token; send the header "Authorization: Bearer $(palyra daemon token)"`)
	case s.isOwners(secret):
		return access.Owner(), nil
	default:
		return s.Tokens.Authenticate(context.WithoutCancel(ctx), secret) // a bad token's context has ended already
	}
}

func bearer(header http.Header) string {
	if scheme, secret, _ := strings.Cut(header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(secret)
	}
	return ""
}

func (s *Server) isOwners(secret string) bool {
	return subtle.ConstantTimeCompare([]byte(secret), []byte(s.OwnerToken)) == 1
}

// authorize runs before a request's body is read.
func (s *Server) authorize(ctx context.Context, spec connect.Spec, _ connect.Peer, header http.Header) (context.Context, error) {
	caller, err := s.permit(ctx, header, spec.Procedure, rightFor(spec))
	if err == nil {
		err = checkSize(spec, header)
	}
	if err != nil {
		s.count(spec, err)
		return nil, err
	}
	return access.With(ctx, caller), nil
}

// checkSize refuses a single message that says it is too large. Any other is refused as it is read.
func checkSize(spec connect.Spec, header http.Header) *connect.Error {
	const envelope = 5
	size, _ := strconv.Atoi(header.Get("Content-Length"))
	if spec.StreamType != connect.StreamTypeUnary || strings.Contains(header.Get("Content-Type"), "grpc") {
		size -= envelope
	}
	if size <= MaxRequestBytes || spec.StreamType&connect.StreamTypeClient != 0 {
		return nil
	}
	return connect.NewError(connect.CodeResourceExhausted, fmt.Errorf("the request has more than %d bytes (api.MaxRequestBytes); put large files in the workspace", MaxRequestBytes))
}

// permit returns a request's caller, if they have the right that its path needs.
func (s *Server) permit(ctx context.Context, header http.Header, path string, right v1.Right) (access.Caller, *connect.Error) {
	caller, err := s.Caller(ctx, header)
	if err != nil {
		return caller, connect.NewError(connect.CodeUnauthenticated, err)
	}
	if !caller.Has(right) {
		return caller, connect.NewError(connect.CodePermissionDenied, fmt.Errorf("%s needs a token with the %s right; `palyra tokens create` makes one",
			path, strings.ToLower(strings.TrimPrefix(right.String(), "RIGHT_"))))
	}
	return caller, nil
}

// rightFor returns the right that an RPC's definition asks for. Nobody holds
// the unspecified one, so an RPC without a rule is closed.
func rightFor(spec connect.Spec) v1.Right {
	if strings.HasPrefix(spec.Procedure, "/grpc.") {
		return v1.Right_RIGHT_READ
	}
	method, ok := spec.Schema.(protoreflect.MethodDescriptor)
	if !ok {
		return v1.Right_RIGHT_UNSPECIFIED
	}
	right, _ := proto.GetExtension(method.Options(), v1.E_Right).(v1.Right)
	return right
}

package client

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"
	"github.com/palyra/palyra/pkg/base/build"
)

// daemonOf stands for a daemon whose ListSessions has no fields: it skips them in binary, and refuses them in JSON.
func daemonOf(t *testing.T, version string) *Client {
	mux := http.NewServeMux()
	mux.Handle(palyrav1connect.GatewayServiceGetHealthProcedure, connect.NewUnaryHandlerSimple(
		palyrav1connect.GatewayServiceGetHealthProcedure,
		func(context.Context, *v1.GetHealthRequest) (*v1.GetHealthResponse, error) {
			return &v1.GetHealthResponse{Version: version}, nil
		}))
	mux.HandleFunc(palyrav1connect.SessionServiceListSessionsProcedure, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		kind := r.Header.Get("Content-Type")
		w.Header().Set("Content-Type", kind)
		unmarshal, empty := proto.Unmarshal, ""
		if kind == "application/json" {
			unmarshal, empty = protojson.Unmarshal, "{}"
		}
		if err := unmarshal(body, new(emptypb.Empty)); err != nil {
			w.WriteHeader(http.StatusBadRequest)
			_ = json.NewEncoder(w).Encode(map[string]string{"code": "invalid_argument", "message": "unmarshal message: " + err.Error()})
			return
		}
		_, _ = fmt.Fprint(w, empty)
	})
	server := httptest.NewUnstartedServer(mux)
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	t.Cleanup(server.Close)
	c, err := New(Options{URL: server.URL, Token: "t", Home: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func TestAnOlderDaemonRefusesWhatItWouldSkip(t *testing.T) {
	older, unknown := daemonOf(t, "0.0.9"), &v1.ListSessionsRequest{PageSize: 3}
	if _, err := older.Sessions().ListSessions(t.Context(), &v1.ListSessionsRequest{}); err != nil {
		t.Errorf("a request that it knows: %v", err)
	}
	_, field := older.Sessions().ListSessions(t.Context(), unknown)
	_, call := older.Sessions().GetTranscript(t.Context(), &v1.GetTranscriptRequest{})
	for words, err := range map[string]error{`unknown field "pageSize"`: field, "does not know this call": call} {
		if err == nil || !strings.Contains(Message(err), words) || !strings.Contains(Message(err), "palyra daemon restart") {
			t.Errorf("want %q and the next step, got %v", words, err)
		}
	}
	if _, err := daemonOf(t, build.Version).Sessions().ListSessions(t.Context(), unknown); err != nil {
		t.Errorf("a daemon of this version was not sent binary: %v", err)
	}
}

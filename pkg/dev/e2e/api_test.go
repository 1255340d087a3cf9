package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

// web calls a daemon as curl would.
type web struct {
	t          *testing.T
	url, token string
}

func webOf(t *testing.T, h *pt.Home) web {
	token := h.OK("daemon", "token")
	return web{t, pt.Get[v1.GetHealthResponse](h, "daemon", "status").Url, token}
}

// Do makes web a connect.HTTPClient, over HTTP/1.1.
func (w web) Do(r *http.Request) (*http.Response, error) {
	if r.Header.Get("Authorization") == "" {
		r.Header.Set("Authorization", "Bearer "+w.token)
	}
	return http.DefaultClient.Do(r)
}

func (w web) post(rpc, body string, headers ...string) (status int, reply string, _ http.Header) {
	r := must(http.NewRequestWithContext(w.t.Context(), http.MethodPost, w.url+"/palyra.v1."+rpc, strings.NewReader(body)))
	r.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		if r.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			r.Host = headers[i+1]
		}
	}
	response, err := w.Do(r)
	if err != nil {
		w.t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body))), response.Header
}

func (w web) expect(status int, says, rpc, body string, headers ...string) string {
	w.t.Helper()
	got, reply, _ := w.post(rpc, body, headers...)
	if got != status || !strings.Contains(reply, says) {
		w.t.Errorf("%s %.100s %q: got %d %.300s; want %d and %q", rpc, body, headers, got, reply, status, says)
	}
	return reply
}

// Pitfall 18.
func TestEveryRPCHasARuleAndNeedsAToken(t *testing.T) {
	t.Parallel()
	w, count := webOf(t, pt.New(t)), 0
	protoregistry.GlobalFiles.RangeFilesByPackage("palyra.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			for j, methods := 0, file.Services().Get(i).Methods(); j < methods.Len(); j++ {
				method := methods.Get(j)
				right := proto.GetExtension(method.Options(), v1.E_Right).(v1.Right)
				if count++; right == v1.Right_RIGHT_UNSPECIFIED {
					t.Errorf("%s has no rule", method.FullName())
				}
				if right == v1.Right_RIGHT_NODE || method.IsStreamingClient() { // not on this port, or not over HTTP/1.1
					continue
				}
				rpc := fmt.Sprintf("%s/%s", method.Parent().Name(), method.Name())
				if _, _, header := w.post(rpc, "", "Authorization", "Bearer wrong", "Content-Type", "application/grpc-web"); header.Get("Grpc-Status") != "16" {
					t.Errorf("%s with a wrong token: status %q; want unauthenticated", rpc, header.Get("Grpc-Status"))
				}
			}
		}
		return true
	})
	if count < 50 {
		t.Errorf("only %d RPCs were found", count)
	}
}

// Pitfall 18.
func TestWebPagesAndTyposAreRefused(t *testing.T) {
	t.Parallel()
	h := pt.New(t)
	w := webOf(t, h)
	const health = "GatewayService/GetHealth"
	w.expect(200, `"pid"`, health, "{}")
	w.expect(401, "palyra daemon token", health, "{}", "Authorization", "none")
	w.expect(403, "Host", health, "{}", "Host", "evil.test")
	w.expect(403, "allowed_origins", health, "{}", "Origin", "https://app.test")
	w.expect(403, "allowed_origins", health, "{}", "Origin", "null")
	h.OK("config", "set", "daemon.allowed_origins", "https://app.test")
	if status, _, header := w.post(health, "{}", "Origin", "https://app.test"); status != 200 || header.Get("Access-Control-Allow-Origin") != "https://app.test" {
		t.Errorf("an allowed origin got %d, %v", status, header)
	}
	w.expect(400, "promt", "GatewayService/Run", `{"promt":"x"}`)
	w.expect(400, "approvalMode", "GatewayService/Run", `{"prompt":"x","approvalMode":77}`)
	w.expect(400, "not an id", "GatewayService/GetRun", `{"runId":{"ulid":"../x"}}`)
	w.expect(400, "absolute", "GatewayService/Run", `{"prompt":"x","workspace":"."}`)
	w.expect(400, "page_token", "SessionService/ListSessions", `{"pageToken":"eA"}`)
}

func TestCurlCanStartPollAndApprove(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, modeltest.ByStep(pt.Call("write_file", "path", "f", "content", "x"), pt.Say("written")))
	w := webOf(t, h)
	// The same id, once as a UUID, starts one run. With no workspace, that is a scratch folder.
	const start = `{"prompt":"go","approvalMode":"APPROVAL_MODE_ASK","runId":{"ulid":%q}}`
	const id = "01ARZ3NDEKTSV4RRFFQ69G5FAV"
	w.expect(200, id, "GatewayService/StartRun", fmt.Sprintf(start, "01563e3a-b5d3-d676-4c61-efb99302bd5b"))
	parked := pt.Decode[v1.RunResponse](t, w.expect(200, "WAITING_APPROVAL", "GatewayService/Run", fmt.Sprintf(start, id)))
	if sessions := pt.List[v1.Session](h, "sessions", "list"); len(sessions) != 1 || !strings.Contains(sessions[0].Workspace, "scratch") {
		t.Fatalf("the sessions are %v", sessions)
	}
	w.expect(200, "parked", "GatewayService/Run", fmt.Sprintf(`{"prompt":"next","sessionId":{"ulid":%q}}`, parked.SessionId.Ulid))
	w.expect(200, "", "GatewayService/ListRunEvents", `{"runId":{"ulid":"`+id+`"},"cursor":9999,"wait":"0.01s"}`)
	w.expect(200, "ALLOWED", "ApprovalsService/DecideApproval", fmt.Sprintf(`{"approvalId":{"ulid":%q},"allow":true}`, parked.Approval.ApprovalId.Ulid))
	answer := ""
	for page := new(v1.ListRunEventsResponse); !page.Ended; {
		page = pt.Decode[v1.ListRunEventsResponse](t, w.expect(200, "", "GatewayService/ListRunEvents", fmt.Sprintf(`{"runId":{"ulid":%q},"cursor":%d,"pageSize":3}`, id, page.Cursor)))
		for _, e := range page.Events {
			answer += e.GetText().GetText()
		}
	}
	if answer != "written" {
		t.Errorf("polling gave %q", answer)
	}
}

func TestRunStreamTakesSteeringAndApprovals(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		if r.LastUserText == "go" {
			return pt.Call("write_file", "path", "f", "content", "x")
		}
		return echoing(r)
	})
	stream := must(h.Client().Gateway().RunStream(t.Context()))
	send := func(req *v1.RunStreamRequest) { must(0, stream.Send(req)) }
	send(&v1.RunStreamRequest{Request: &v1.RunStreamRequest_Start{Start: &v1.RunRequest{Prompt: "go", Workspace: h.Workspace, ApprovalMode: v1.ApprovalMode_APPROVAL_MODE_ASK}}})
	answer := ""
	for e, err := stream.Receive(); err == nil; e, err = stream.Receive() {
		if answer += e.GetText().GetText(); e.GetApprovalRequest() != nil {
			send(&v1.RunStreamRequest{Request: &v1.RunStreamRequest_Steer{Steer: &v1.MessageEnvelope{Text: "also this"}}})
			send(&v1.RunStreamRequest{Request: &v1.RunStreamRequest_Approval{Approval: &v1.ToolApprovalResponse{ApprovalId: e.GetApprovalRequest().ApprovalId, Allow: true}}})
		}
	}
	if answer != "echo: also this" || h.Read("f") != "x" {
		t.Errorf("got %q, and the file has %q", answer, h.Read("f"))
	}
}

func TestGRPCWebCompletesARun(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, echoing)
	w := webOf(t, h)
	gateway := palyrav1connect.NewGatewayServiceClient(w, w.url, connect.WithGRPCWeb())
	run := must(gateway.StartRun(t.Context(), &v1.RunRequest{Prompt: "web"})).Run
	stream, answer := must(gateway.WatchRun(t.Context(), &v1.WatchRunRequest{RunId: run.Id})), ""
	for stream.Receive() {
		answer += stream.Msg().GetText().GetText()
	}
	if stream.Err() != nil || answer != "echo: web" {
		t.Errorf("got %q, %v", answer, stream.Err())
	}
}

func TestGrpcurlCompletesARun(t *testing.T) {
	t.Parallel()
	grpcurl := pt.Program(t, "grpcurl")
	h, _ := pt.WithModel(t, echoing)
	w := webOf(t, h)
	for rpc, c := range map[string]struct{ body, want string }{
		"palyra.v1.GatewayService/Run":       {`{"prompt":"unary"}`, "echo: unary"},
		"palyra.v1.GatewayService/RunStream": {`{"start":{"prompt":"both ways"}}`, "RUN_STATE_DONE"},
		"grpc.health.v1.Health/Check":        {`{}`, "SERVING"},
	} {
		cmd := exec.CommandContext(t.Context(), grpcurl, "-plaintext", "-H", "Authorization: Bearer "+w.token, "-d", c.body, strings.TrimPrefix(w.url, "http://"), rpc)
		r := h.Launch(cmd).Finish()
		contains(t, rpc, r.String()+r.Stdout, "exit 0", c.want) // String has only the start of a long output
	}
}

func TestTheReadmesCurlExampleCompletesARun(t *testing.T) {
	t.Parallel()
	pt.Program(t, "curl")
	h, _ := pt.WithModel(t, modeltest.ByStep(pt.Say("the answer")))
	example := regexp.MustCompile("(?s)```sh\n([^`]*curl [^`]*)```").FindStringSubmatch(h.Read(filepath.Join(pt.Root(), "README.md")))
	if example == nil {
		t.Fatal("the README has no curl example")
	}
	// The example has the default port, which a test may not take.
	script := strings.ReplaceAll(example[1], "http://127.0.0.1:7420", webOf(t, h).url)
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", `palyra() { "$0" "$@"; }`+"\n"+script, h.Binary)
	cmd.Dir, cmd.Env = h.Workspace, h.Env
	if r := pt.Decode[v1.RunResponse](t, h.Launch(cmd).Finish().Stdout); r.Text != "the answer" {
		t.Errorf("got %v", r)
	}
}

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"connectrpc.com/connect"
	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/proto"
	"google.golang.org/protobuf/types/known/structpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

func state(text string) *structpb.Struct {
	s := new(structpb.Struct)
	must(0, s.UnmarshalJSON([]byte(text)))
	return s
}

func TestACanvasTakesOnlyGoodPatches(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, modeltest.ByStep(modeltest.Turn{Calls: []modeltest.Call{{Name: "call_tool",
		Input: `{"name":"canvas","input":{"title":"<b>Report","content":"# {{n}} done <script>x</script>","state":{"n":1,"deep":{"a":1,"b":2}}}}`}}}, pt.Say("see")))
	contains(t, "the progress", h.Run(in("k", "show")...).Stderr, "/canvas/")
	canvases, ctx := h.Client().Canvases(), t.Context()
	made := pt.Get[v1.Canvas](h, "canvas", "open")
	updates := must(canvases.SubscribeCanvas(ctx, &v1.SubscribeCanvasRequest{CanvasId: made.Id, Version: 1}))
	patch := func(req *v1.UpdateCanvasRequest) connect.Code {
		req.CanvasId = made.Id
		_, err := canvases.UpdateCanvas(ctx, req)
		return connect.CodeOf(err)
	}
	patch(&v1.UpdateCanvasRequest{Version: 1, StatePatch: state(`{"n":2,"deep":{"a":null,"c":3}}`)})
	if patch(&v1.UpdateCanvasRequest{Version: 1, Title: new("stale")}) != connect.CodeFailedPrecondition ||
		patch(&v1.UpdateCanvasRequest{Version: 2, Title: new("huge"), Content: new(strings.Repeat("x", 1<<20))}) != connect.CodeResourceExhausted {
		t.Error("a conflicting or oversized patch was not refused")
	}
	must(canvases.CloseCanvas(ctx, &v1.CloseCanvasRequest{CanvasId: made.Id}))
	var last *v1.Canvas
	for updates.Receive() {
		last = updates.Msg().Canvas
	}
	if got := string(must(json.Marshal(last.GetState().AsMap()))); got != `{"deep":{"b":2,"c":3},"n":2}` || last.Version != 3 || last.Title != "<b>Report" {
		t.Errorf("the canvas ended as %v", last)
	}
	export := h.OK("canvas", "export", made.Id.Ulid)
	contains(t, "the export", export, "&lt;b&gt;Report", "&lt;h1&gt;2 done", `sandbox="allow-scripts"`)
	lacks(t, "the export", export, "<script>", "&lt;script&gt;x")

	var another *v1.Canvas
	for range 99 {
		another = must(canvases.CreateCanvas(ctx, &v1.CreateCanvasRequest{Session: "k"})).Canvas
	}
	if _, err := canvases.CreateCanvas(ctx, &v1.CreateCanvasRequest{Session: "k"}); !strings.Contains(fmt.Sprint(err), "canvas.MaxPerSession") {
		t.Errorf("one canvas too many gave %v", err)
	}
	status := func(url string) int {
		response, err := http.Get(url)
		must(0, err)
		defer response.Body.Close()
		return response.StatusCode
	}
	if status(made.Url) != 200 || status(strings.Replace(made.Url, made.Id.Ulid, another.Id.Ulid, 1)) != 403 {
		t.Error("a link is not good for its canvas alone")
	}
	if h.OK("sessions", "delete", "k"); status(made.Url) != 404 || len(pt.List[v1.Canvas](h, "canvas", "list")) != 0 {
		t.Error("the canvas outlived its session")
	}
}

// viewIn opens a page in a Chromium of the test's own.
func viewIn(t *testing.T, url string) *rod.Page {
	chromium, profile := pt.Program(t, "chromium"), must(os.MkdirTemp("", "chromium"))
	// With site isolation off the frame is in the page's process, where the test can read it.
	args := []string{"--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-site-isolation-trials", "--remote-debugging-port=0", "--user-data-dir=" + profile, "about:blank"}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	cmd := exec.Command(chromium, args...)
	must(0, cmd.Start())
	browser := rod.New().NoDefaultDevice()
	t.Cleanup(func() { _ = cmd.Process.Signal(os.Interrupt); _ = cmd.Wait(); _ = os.RemoveAll(profile) })
	var address []string
	pt.Eventually(t, "Chromium", func() bool {
		data, _ := os.ReadFile(filepath.Join(profile, "DevToolsActivePort"))
		address = strings.Fields(string(data))
		return len(address) == 2
	})
	ctx, cancel := context.WithTimeout(t.Context(), 2*pt.Patience)
	t.Cleanup(cancel)
	browser = browser.Context(ctx).ControlURL("ws://127.0.0.1:" + address[0] + address[1])
	must(0, browser.Connect())
	return must(browser.Page(proto.TargetCreateTarget{URL: url}))
}

const probingPage = `<h2>Builds</h2><p id="count"></p><div id="bar" style="height:24px;background:#4a90d9"></div><pre id="probes"></pre>
<script>
palyra.onState(s => { count.textContent = s.passed + " of 10 passed"; bar.style.width = s.passed * 10 + "%"; if (s.leave) location = s.outside; });
const probe = async (name, attempt) => { let r = "reached"; try { await attempt(); } catch { r = "blocked"; } probes.textContent += name + ": " + r + "\n"; };
(async () => {
  await probe("the API", () => fetch("/palyra.v1.GatewayService/GetHealth", {method: "POST", mode: "no-cors"}));
  await probe("the network", () => fetch(palyra.state.outside, {mode: "no-cors"}));
  await probe("an image", () => { const i = new Image(); i.src = palyra.state.outside; return i.decode(); });
  await probe("the viewer", () => parent.document.title);
  await probe("a pop-up", () => open(palyra.state.outside).focus());
  await probe("storage", () => localStorage.length);
})();
</script>`

func TestChromiumShowsACanvasUpdatingAndConfinesIt(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("starts Chromium")
	}
	var reached atomic.Int32
	outside := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Add(1) }))
	defer outside.Close()
	h := pt.New(t)
	c, ctx := h.Client(), t.Context()
	must(c.Sessions().CreateSession(ctx, &v1.CreateSessionRequest{Key: "k"}))
	made := must(c.Canvases().CreateCanvas(ctx, &v1.CreateCanvasRequest{
		Session: "k", Title: "Nightly", Format: v1.CanvasFormat_CANVAS_FORMAT_HTML, Content: probingPage, State: state(fmt.Sprintf(`{"passed":3,"outside":%q}`, outside.URL)),
	})).Canvas
	page := viewIn(t, made.Url)
	var shown string
	await := func(want string) {
		t.Helper()
		pt.Eventually(t, want, func() bool {
			document, err := proto.DOMGetDocument{Depth: new(-1), Pierce: true}.Call(page)
			shown = string(must(json.Marshal(document)))
			return err == nil && strings.Contains(shown, want)
		})
	}
	patch := func(version int64, text string) {
		must(c.Canvases().UpdateCanvas(ctx, &v1.UpdateCanvasRequest{CanvasId: made.Id, Version: version, StatePatch: state(text)}))
	}
	await("storage: ")
	contains(t, "the page", shown, "3 of 10 passed", `the API: blocked\nthe network: blocked\nan image: blocked\nthe viewer: blocked\na pop-up: blocked\nstorage: blocked`)
	patch(1, `{"passed":5}`)
	await("5 of 10 passed")

	h.Env = append(h.Env, "PALYRA_LISTEN="+strings.TrimPrefix(c.URL(), "http://"))
	h.Kill()
	await(", reconnecting")
	c = h.Client()
	patch(2, `{"passed":8}`)
	await("8 of 10 passed")
	if dir := os.Getenv("PALYRA_TEST_PICTURES"); dir != "" {
		h.Write(filepath.Join(dir, "canvas.png"), string(must(page.Screenshot(false, nil))))
	}
	patch(3, `{"leave":true}`)
	if await("chrome-error://"); reached.Load() != 0 {
		t.Errorf("the canvas made %d requests to the network", reached.Load())
	}
}

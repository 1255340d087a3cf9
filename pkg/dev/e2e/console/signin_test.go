package console

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"connectrpc.com/connect"
	"github.com/go-rod/rod/lib/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/client"
	ct "github.com/palyra/palyra/pkg/dev/consoletest"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
)

func (w *world) link() *v1.CreateConsoleLinkResponse {
	return pt.Get[v1.CreateConsoleLinkResponse](w.Home, "console")
}

func (w *world) as(secret string) *client.Client {
	c := must(w.api.WithToken(secret))
	c.Caller = nil
	w.t.Cleanup(c.Close)
	return c
}

func codeOf(link *v1.CreateConsoleLinkResponse) string { return strings.ReplaceAll(link.Code, "-", "") }

// device signs in with no browser.
func (w *world) device() (*client.Client, *v1.Device) {
	paired := must(w.as(codeOf(w.link())).Console().PairDevice(w.t.Context(), &v1.PairDeviceRequest{Name: "a test"}))
	return w.as(paired.Secret), paired.Device
}

func TestALinkSignsInOnceAndARevokedDeviceGetsNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	link := w.link()
	if strings.Contains(link.Url, w.OK("daemon", "token")) {
		t.Fatalf("the link holds the owner's token: %s", link.Url)
	}
	first := ct.Blank(t, ct.Desk)
	first.Visit(link.Url)
	first.See("No sessions yet")
	first.Look("empty")
	var jar proto.NetworkGetCookiesResult
	first.Ask(proto.NetworkGetCookies{}, &jar)
	if address := first.Eval("location.href"); len(jar.Cookies) > 0 || strings.Contains(address, codeOf(link)) {
		t.Errorf("the address is %s, and the cookies %v", address, jar.Cookies)
	}
	session := w.finished(allows("The private plan"))
	first.See("The private plan")

	second := ct.Stranger(t, ct.Phone)
	second.Visit(link.Url)
	second.See("That link has been used")
	second.Look("signin")
	second.Fill("code", strings.ToLower(w.link().Code)+" ")
	second.Click("Sign in")
	second.See("The private plan")

	first.SignIn(w.Home)
	devices := pt.List[v1.Device](w.Home, "console", "devices")
	if len(devices) != 2 {
		t.Fatalf("a browser that is signed in already became another device: %v", devices)
	}
	first.Go("/sessions/" + session)
	first.See("I heard: The private plan")
	w.OK("console", "revoke", devices[0].Id.Ulid)
	first.See("This device has been signed out")
	first.Reload()
	first.See("This device has been signed out")
	if shown := first.Text(); strings.Contains(shown, "private plan") {
		t.Errorf("a revoked device shows:\n%s", shown)
	}
	second.Reload()
	second.See("The private plan")
}

func TestALinkOnlyPairsAndADeviceIsNoAdmin(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t, nil), t.Context()
	denied := func(what string, _ any, err error) {
		if connect.CodeOf(err) != connect.CodePermissionDenied {
			t.Errorf("%s: got %v, want permission_denied", what, err)
		}
	}
	code := codeOf(w.link())
	link := w.as(code)
	health, err := link.Gateway().GetHealth(ctx, &v1.GetHealthRequest{})
	denied("a link reads", health, err)
	var paired atomic.Int32
	var racing sync.WaitGroup
	for range 8 {
		racing.Go(func() {
			if _, err := link.Console().PairDevice(ctx, &v1.PairDeviceRequest{}); err == nil {
				paired.Add(1)
			}
		})
	}
	racing.Wait()
	if devices := pt.List[v1.Device](w.Home, "console", "devices"); paired.Load() != 1 || len(devices) != 1 {
		t.Errorf("one link paired %d times, and made %v", paired.Load(), devices)
	}
	if files := w.Holding(code); len(files) > 0 {
		t.Errorf("the code is in %v", files)
	}

	device, record := w.device()
	want := []v1.Right{v1.Right_RIGHT_READ, v1.Right_RIGHT_RUN, v1.Right_RIGHT_APPROVE}
	if got := must(device.Gateway().GetHealth(ctx, &v1.GetHealthRequest{})); !slices.Equal(got.Rights, want) || got.Principal != "owner" {
		t.Errorf("a device is %s with %v", got.Principal, got.Rights)
	}
	another, err := device.Console().CreateConsoleLink(ctx, &v1.CreateConsoleLinkRequest{})
	denied("a device makes a link", another, err)
	again, err := device.Console().PairDevice(ctx, &v1.PairDeviceRequest{})
	denied("a device pairs", again, err)
	secrets, err := device.Vault().ListSecrets(ctx, &v1.ListSecretsRequest{})
	denied("a device lists secrets", secrets, err)

	guest := w.as(w.OK("tokens", "create", "guest", "--rights", "run,approve"))
	found, err := guest.Console().Diagnose(ctx, &v1.DiagnoseRequest{})
	denied("a guest runs the doctor", found, err)
	channels, err := guest.Channels().ListChannels(ctx, &v1.ListChannelsRequest{})
	denied("a guest lists the channels", channels, err)
	if _, err := guest.Console().RevokeDevice(ctx, &v1.RevokeDeviceRequest{DeviceId: record.Id}); connect.CodeOf(err) != connect.CodeNotFound {
		t.Errorf("a guest revoked the owner's device: %v", err)
	}
	session := w.finished(allows("Mine"))
	if _, err := guest.Console().RunChatCommand(ctx, &v1.RunChatCommandRequest{Session: session, Line: "/title yours"}); connect.CodeOf(err) != connect.CodeNotFound {
		t.Errorf("a guest's command reached the owner's session: %v", err)
	}
	for _, line := range []string{"/export out.md", "/attach /etc/hostname"} {
		if _, err := device.Console().RunChatCommand(ctx, &v1.RunChatCommandRequest{Session: session, Line: line}); connect.CodeOf(err) != connect.CodeInvalidArgument {
			t.Errorf("%s touched the daemon's files: %v", line, err)
		}
	}
	must(device.Console().RunChatCommand(ctx, &v1.RunChatCommandRequest{Session: session, Line: "/title ours"}))
	must(device.Console().Diagnose(ctx, &v1.DiagnoseRequest{}))
	if w.PID() == 0 {
		t.Error("the daemon has lost the lock on its home")
	}
}

// Pitfall 18.
func TestAnotherPortOfLocalhostGetsNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	p := ct.Open(t, w.Home, ct.Desk)
	secret := p.Eval(`JSON.parse(localStorage["palyra.token"])`)
	var heard atomic.Value
	devServer := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		heard.Store(fmt.Sprint(r.Header))
		fmt.Fprintf(rw, `<!doctype html><title>dev</title><iframe src="%s/console/"></iframe>`, w.api.URL())
	}))
	defer devServer.Close()

	p.Visit(devServer.URL)
	if got := heard.Load().(string) + p.Eval("JSON.stringify(localStorage) + document.cookie"); strings.Contains(got, secret) {
		t.Errorf("the other port has the token: %s", got)
	}
	// Even with the token, the page is refused for its origin.
	fetched := p.Eval(fmt.Sprintf(`fetch("%s/palyra.v1.SessionService/CreateSession", {method: "POST", body: "{}",
		headers: {"Content-Type": "application/json", Authorization: "Bearer %s"}}).then(() => "answered", () => "refused")`, w.api.URL(), secret))
	if sessions := pt.List[v1.Session](w.Home, "sessions", "list"); fetched != "refused" || len(sessions) > 0 {
		t.Errorf("a call from the other port was %s, and made %v", fetched, sessions)
	}
	if slices.ContainsFunc(p.Requests()[slices.Index(p.Requests(), devServer.URL+"/"):], func(u string) bool { return strings.Contains(u, "/assets/") }) {
		t.Errorf("the console loaded in a frame: %v", p.Requests())
	}
}

// status calls the daemon as a browser at an origin would, through something that it knows by the name host.
func (w *world) status(base, host, origin, secret string) int {
	req := must(http.NewRequestWithContext(w.t.Context(), http.MethodPost, base+"/palyra.v1.GatewayService/GetHealth", strings.NewReader("{}")))
	req.Host = host
	req.Header = http.Header{"Origin": {origin}, "Content-Type": {"application/json"}, "Authorization": {"Bearer " + secret}}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		w.t.Fatal(err)
	}
	defer res.Body.Close()
	_, _ = io.Copy(io.Discard, res.Body)
	return res.StatusCode
}

func TestAPhoneComesInThroughTheConfiguredProxyAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	w.Fails(1, "tailscale serve --bg "+w.api.URL(), "console", "--phone")
	w.Fails(2, "not an HTTPS address", "config", "set", "console.url", "http://desk.example.ts.net")
	proxy := httptest.NewServer(httputil.NewSingleHostReverseProxy(must(url.Parse(w.api.URL()))))
	defer proxy.Close()
	const name = "desk.example.ts.net"
	secret := w.OK("daemon", "token")
	if got := w.status(proxy.URL, name, "https://"+name, secret); got != http.StatusForbidden {
		t.Errorf("before it is configured, the proxy gets %d", got)
	}

	w.OK("config", "set", "console.url", "https://Desk.example.ts.net/")
	if shown := w.OK("console", "--phone"); !strings.Contains(shown, "█▀▀▀") && !strings.Contains(shown, "█ ▄▄▄▄▄ █") || !strings.Contains(shown, "https://"+name+"/console/#/pair/") {
		t.Errorf("there is no QR code and link in:\n%s", shown)
	}
	for _, c := range []struct {
		host, origin string
		want         int
	}{
		{name, "https://" + name, http.StatusOK},
		{name, "https://other.example.ts.net", http.StatusForbidden},
		{name, "https://" + name + ":8443", http.StatusForbidden},
		{name, "null", http.StatusForbidden},
		{"other.example.ts.net", "https://other.example.ts.net", http.StatusForbidden},
	} {
		if got := w.status(proxy.URL, c.host, c.origin, secret); got != c.want {
			t.Errorf("host %s and origin %s: got %d, want %d", c.host, c.origin, got, c.want)
		}
	}
}

func TestTheCommandOpensTheBrowserUnlessToldNotTo(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	opener := w.Write("opener", "#!/bin/sh\necho \"$1\" >> "+filepath.Join(w.Workspace, "opened")+"\n")
	must(0, os.Chmod(opener, 0o755))
	w.Env = append(w.Env, "BROWSER="+opener)
	w.OK("console", "--no-open")
	w.link()
	printed := w.OK("console")
	pt.Eventually(t, "the browser", func() bool { return w.Read("opened") != "" })
	if opened := strings.TrimSpace(w.Read("opened")); opened != printed || !strings.HasPrefix(opened, w.api.URL()+"/console/#/pair/") {
		t.Errorf("printed %q, and opened %q", printed, opened)
	}
}

func TestTheDemoNeedsNoModel(t *testing.T) {
	t.Parallel()
	h := pt.New(t)
	p := ct.Blank(t, ct.Desk)
	p.Visit(h.OK("demo", "--console", "--no-open"))
	p.See("Finished while you were away", "Run this command?")
	p.Click("Run this command?")
	p.Click("For this session")
	p.Click("Follow the session")
	p.See("Make this change?", "100 - discount")
	p.Click("Allow once")
	p.See("Fixed: total.sh now takes the discount off")
}

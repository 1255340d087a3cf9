package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"connectrpc.com/connect"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/tether"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
	"github.com/palyra/palyra/pkg/tool/browser/browsertest"
)

func needChromium(t *testing.T) {
	t.Parallel()
	if pt.Program(t, "chromium"); testing.Short() {
		t.Skip("starts Chromium")
	}
}

func onDemand(name, input string) modeltest.Turn {
	return modeltest.Turn{Calls: []modeltest.Call{{Name: "call_tool", Input: fmt.Sprintf(`{"name":%q,"input":{%s}}`, name, input)}}}
}

func TestAnAgentLogsInFillsAFormAndDownloads(t *testing.T) {
	needChromium(t)
	site := browsertest.New(t, nil)
	steps := [][2]string{
		{"navigate", `"allow_private":true,"url":"` + strings.Replace(site.URL, "127.0.0.1", "localhost", 1) + `/card"`}, // allows the frame's host
		{"navigate", `"allow_private":true,"url":"` + site.URL + `"`},
		{"type", `"target":"<User>","text":"ada"`}, {"type", `"target":"<Password>","secret":"SITE"`}, {"click", `"target":"<Log in>"`},
		{"select", `"target":"<Size>","values":["Large"]`}, {"type", `"target":"<Note>","text":"café"`}, {"upload", `"target":"<Attachment>","paths":["a.txt"]`},
		{"type", `"target":"<Card>","secret":"SITE"`}, {"type", `"target":"<Card>","text":"4242"`}, {"click", `"target":"<Pay>"`},
		{"observe", `"text":"Get receipt"`}, {"screenshot", ""}, {"click", `"target":"<Get receipt>"`},
	}
	h, model := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		var seen string
		for _, result := range r.Results {
			seen += result.Text + "\n"
		}
		switch saved := regexp.MustCompile(`saved as (\S+)`).FindStringSubmatch(seen); {
		case r.Step < len(steps):
			return onDemand("browser_"+steps[r.Step][0], regexp.MustCompile(`<.*>`).ReplaceAllStringFunc(steps[r.Step][1], func(name string) string {
				return browsertest.Ref(seen, strings.Trim(name, "<>"))
			}))
		case r.Step == len(steps) && saved != nil:
			return pt.Call("read_file", "path", saved[1])
		}
		return pt.Say(seen)
	})
	h.Write("a.txt", "attached")
	if r := h.Pipe(browsertest.Password, "vault", "put", "SITE"); r.Code != 0 {
		t.Fatal(r)
	}
	seen := h.OK("agent", "run", "--session-key", "k", "--approval-mode", "allow", "order")
	contains(t, "what the model saw", seen, "untrusted", "password, filled", "the secret was not typed", "card=4242&size=l&note=caf%C3%A9&file=attached")
	requests := model.Requests()
	last, images := requests[len(requests)-1], 0
	for _, m := range last.Messages {
		images += m.Images
	}
	if lacks(t, "the model's request", string(last.Body), browsertest.Password); images != 1 {
		t.Errorf("the model saw %d pictures", images)
	}
	if h.OK("sessions", "delete", "k"); len(pt.List[v1.BrowserSession](h, "browser", "sessions")) != 0 {
		t.Error("the browser session outlived its agent's")
	}
	if _, err := os.Stat(filepath.Join(h.Dir, "..", "user", ".config", "chromium")); err == nil {
		t.Error("Chromium wrote in the folder of the user's own browser")
	}
}

func TestAnAgentUploadsWhatItWroteToItsTempFolder(t *testing.T) {
	needChromium(t)
	site := browsertest.New(t, map[string]string{
		"/import": `<input type=file id=table onchange="files[0].text().then(text => document.body.append('Imported ' + text))">`,
	})
	steps := []modeltest.Turn{
		pt.Shell("printf 'three rows' > $TMPDIR/table.csv"),
		onDemand("browser_navigate", `"allow_private":true,"url":"`+site.URL+`/import"`),
		onDemand("browser_upload", `"target":"#table","paths":["$TMPDIR/table.csv"]`),
		onDemand("browser_observe", `"text":"Imported"`),
	}
	h, _ := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		if r.Step < len(steps) {
			return steps[r.Step]
		}
		return pt.Say(r.Results[2].Text + r.Results[3].Text) // whichever saw the page change
	})
	contains(t, "the page", h.OK("agent", "run", "--approval-mode", "allow", "import"), "Imported three rows")
}

func TestAnAgentMustAskForADevServer(t *testing.T) {
	t.Parallel()
	site := browsertest.New(t, nil)
	h, _ := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		return onDemand(r.LastUserText, `"allow_private":true,"url":"`+site.URL+`"`)
	})
	for _, name := range []string{"web_fetch", "browser_navigate"} {
		h.Fails(4, "private network", "agent", "run", "--approval-timeout", "1ms", name)
	}
}

func TestWithNoBrowserTheErrorSaysHowToGetOne(t *testing.T) {
	t.Parallel()
	h := pt.New(t)
	h.Configure("[browser]\nexecutable = '/no/such/chromium'\nidle_timeout = '100ms'")
	contains(t, "the error", h.Run("browser", "open", "site.test").Stderr, "install Chromium")
	contains(t, "doctor", h.Run("doctor").Stdout, "install Chromium")
	health := func() int32 {
		return must(h.Client().Browser().Health(t.Context(), new(v1.BrowserServiceHealthRequest))).Pid
	}
	first := health()
	pt.Eventually(t, "an idle browserd to stop", func() bool { return tether.Gone(int(first)) })
	if health() == first {
		t.Error("browserd was not started again")
	}
}

func TestARelayTokenOnlyRelays(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		if r.Step == 0 {
			return onDemand("browser_relayed_pages", "")
		}
		return pt.Say(r.Results[0].Text)
	})
	var made struct{ Secret string }
	must(0, json.Unmarshal([]byte(h.OK("tokens", "create", "owner", "--rights", "relay", "--output", "json")), &made))
	relay := must(h.Client().WithToken(made.Secret)).Browser()
	must(relay.RelayAction(t.Context(), &v1.RelayActionRequest{Kind: v1.RelayKind_RELAY_KIND_PAGE_SNAPSHOT, Text: "my open page"}))
	if _, err := relay.ListRelayedContexts(t.Context(), new(v1.ListRelayedContextsRequest)); connect.CodeOf(err) != connect.CodePermissionDenied {
		t.Errorf("a relay token could read: %v", err)
	}
	contains(t, "what the model saw", h.OK("agent", "run", "look"), "untrusted", "my open page")
}

// Pitfall 18.
func TestBrowserdRunsAloneWithItsOwnToken(t *testing.T) {
	t.Parallel()
	h := pt.New(t)
	token := h.OK("browserd", "token")
	h.Start("browserd", "--listen", "127.0.0.1:0").Await("http://")
	for token, want := range map[string]int{token: 200, "wrong": 401, "": 401} {
		req := must(http.NewRequest(http.MethodPost, h.Read(h.Dir+"/browserd.url")+"/palyra.v1.BrowserService/Health", strings.NewReader("{}")))
		req.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
		res, err := http.DefaultClient.Do(req)
		if must(0, err); res.Body.Close() != nil || res.StatusCode != want {
			t.Errorf("the token %q got %d; want %d", token, res.StatusCode, want)
		}
	}
}

func TestTheBrowserCommands(t *testing.T) {
	needChromium(t)
	h, site := pt.New(t), browsertest.New(t, nil)
	contains(t, "the refusal", h.Run("browser", "open", site.URL).Stderr, "--allow-private")
	opened := h.OK("browser", "open", "--allow-private", site.URL)
	id := strings.Fields(opened)[1]
	contains(t, "the refusal", h.Run("browser", "open", id, h.Client().URL()).Stderr, "own ports")
	contains(t, "the change", h.OK("browser", "type", browsertest.Ref(opened, "User"), "ada"), `= "ada"`)
	h.OK("browser", "type", id, "[type=password]", browsertest.Password)
	contains(t, "the next page", h.OK("browser", "click", id, "button"), `h1 "Order"`)
	contains(t, "the files", h.Read(h.OK("browser", "screenshot"))[:4]+h.Read(h.OK("browser", "pdf", "--file", "a.pdf"))[:4], "PNG%PDF")
	contains(t, "the list", h.OK("browser", "sessions"), id, site.URL)
	h.OK("browser", "close", id)
	contains(t, "the error", h.Run("browser", "click", "e1").Stderr, "browser open")
}

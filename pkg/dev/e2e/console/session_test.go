package console

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	ct "github.com/palyra/palyra/pkg/dev/consoletest"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
)

func (w *world) photo(name string) string {
	var data bytes.Buffer
	must(0, png.Encode(&data, image.NewGray(image.Rect(0, 0, 64, 48))))
	return w.Write(name, data.String())
}

func TestASessionIsStartedSteeredAndStopped(t *testing.T) {
	atBothSizes(t, func(t *testing.T, size ct.Size) {
		held, goOn := gate(t)
		never, _ := gate(t)
		first := pt.Call("read_file", "path", "shot.png")
		first.Text, first.HoldEnd = "Let me look.", held
		w := newWorld(t, scripts{
			"Look":  {first},
			"Dream": {{Text: "Once upon a time.", HoldEnd: never}},
			"Serve": {call("shell", object{"command": "echo listening; sleep 600", "background": true}), pt.Say("It is up.")},
		})
		w.photo("shot.png")
		w.finished(allows("Earlier work"))
		w.OK("agents", "create", "critic", "--instructions", "Find the flaw.")
		p := ct.Open(t, w.Home, size)
		p.Click("New")
		p.Fill("What should the agent do?", "Look at the page")
		p.Choose("Workspace", "work")
		p.Choose("Agent", "critic")
		p.Choose("Mode", "Allow")
		p.Fill("Model", "openai/scripted")
		p.Look("new")
		p.Click("Start")
		p.See("Let me look.")
		session := strings.TrimPrefix(p.Eval("location.hash"), "#/sessions/")
		made := pt.Get[v1.Session](w.Home, "sessions", "show", session)
		if made.Workspace != w.Workspace || made.Agent != "critic" || made.Channel != v1.Channel_CHANNEL_CONSOLE || made.ApprovalMode != v1.ApprovalMode_APPROVAL_MODE_ALLOW {
			t.Errorf("the session is %v", made)
		}

		p.Fill("Message", "Afterwards, tidy up")
		p.Click("Queue")
		p.See("Queued")
		p.Fill("Message", "Only the header")
		p.Click("Steer")
		p.Holds("Message", "")
		p.See("Steers at the next step")
		goOn()
		once(t, p, "I heard: Only the header", "I heard: Afterwards, tidy up")
		if runs := must(w.api.Gateway().ListRuns(t.Context(), &v1.ListRunsRequest{Session: session})).Runs; !slices.ContainsFunc(runs, func(r *v1.Run) bool {
			return r.State == v1.RunState_RUN_STATE_MERGED && r.Title == "Only the header"
		}) {
			t.Errorf("no prompt steered: %v", runs)
		}
		p.Await(`document.querySelector(".call img").naturalWidth === 64`)

		p.Attach(w.photo("photo.png"))
		p.See("photo.png")
		send(p, "What is this?")
		p.See("I heard: What is this?")
		p.Await(`document.querySelector(".prompt img").naturalWidth === 64`)
		if heard := w.model.Requests(); heard[len(heard)-1].Messages[len(heard[len(heard)-1].Messages)-1].Images != 1 {
			t.Error("the model did not get the photo")
		}

		w.await(session, v1.RunState_RUN_STATE_DONE)
		send(p, "Dream on")
		p.See("Once upon a time")
		p.Click("Stop")
		p.See("Interrupted.")

		send(p, "Serve it")
		p.See("It is up.")
		p.Click("echo listening")
		p.Await(`document.querySelector(".call pre.command").innerText === "echo listening; sleep 600"`)
		p.Look("session")
		if size.Touch {
			p.Click("Details")
		}
		p.See("Jobs", "Screenshots", "Cost", "critic")
		p.Look("details")
		p.Click("Stop job 1")
		pt.Eventually(t, "the job to end", func() bool {
			return !must(w.api.Sessions().ListJobs(t.Context(), &v1.ListJobsRequest{Session: session})).Jobs[0].Running
		})
	})
}

func TestSlashCommandsAreThoseOfTheChat(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	w.Write(".claude/commands/ship.md", "Ship $ARGUMENTS now.")
	session := w.finished(allows("Hello"))
	p := ct.Open(t, w.Home, ct.Desk)
	p.Go("/sessions/" + session)
	p.Fill("Message", "/")
	p.See("/compact", "/ship")
	p.Look("commands")
	p.Type("tit")
	p.Gone("/compact")
	p.Press("Tab")
	p.Holds("Message", "/title ")
	p.Type("Greetings")
	p.Click("Send")
	p.Await(`document.querySelector("h1").innerText === "Greetings"`)

	send(p, "/mode ")
	p.Click("reads run, and the rest asks")
	p.See("The approval mode is now ask")
	send(p, "/nonsense ")
	p.See("There is no command /nonsense")
	p.Holds("Message", "/nonsense ")
	send(p, "/until test -d .claude")
	p.See("Goes on until test -d .claude succeeds")
	send(p, "/ship v2")
	p.See("The check passed in round 1.")
	p.Click("Remove the goal")
	p.Gone("Goes on until")
	p.See("Ship v2 now.")
	w.await(session, v1.RunState_RUN_STATE_DONE)
	send(p, "/edit 1")
	p.Holds("Message", "/ship v2")
	p.Gone("Ship v2 now.")
	send(p, "/branch Another way")
	p.Await(`document.querySelector("h1").innerText === "Another way"`)
	once(t, p, "I heard: Hello")
}

// Pitfalls 6, 15.
func TestThePageGoesOnAfterSleepALostNetworkAndARestart(t *testing.T) {
	t.Parallel()
	held, goOn := gate(t)
	w := newWorld(t, scripts{"Count": {{Text: "One, two, three.", Deltas: 8, HoldEnd: held}}, "Make": {pt.Shell("touch made")}})
	session := w.start(allows("Count for me"))
	p := ct.Open(t, w.Home, ct.Phone)
	p.Go("/sessions/" + session)
	p.See("One, two, three.")
	p.Fill("Message", "half a thought")
	p.Await("navigator.serviceWorker.controller !== null")

	// The daemon dies in mid-answer, so the next one asks the model again.
	w.Env = append(w.Env, "PALYRA_LISTEN="+strings.TrimPrefix(w.api.URL(), "http://"))
	w.Kill()
	p.See("Reconnecting")
	p.Look("offline")
	p.Click("Steer")
	p.See("The daemon did not answer")
	p.Holds("Message", "half a thought")
	goOn()
	w.OK("daemon", "token")
	p.Gone("Reconnecting")
	p.Gone("Working")
	once(t, p, "Count for me", "One, two, three.")

	asleep := func(is bool) {
		p.Eval(fmt.Sprintf(`Object.defineProperty(document, "hidden", {value: %t, configurable: true}), document.dispatchEvent(new Event("visibilitychange"))`, is))
	}
	asleep(true)
	w.finished(&v1.RunRequest{Prompt: "In the night", SessionId: &v1.CanonicalId{Ulid: session}})
	asleep(false)
	once(t, p, "One, two, three.", "I heard: In the night")

	offline := func(is bool) {
		p.Do(proto.NetworkEmulateNetworkConditions{Offline: is, DownloadThroughput: -1, UploadThroughput: -1})
	}
	offline(true)
	p.See("Reconnecting")
	w.finished(&v1.RunRequest{Prompt: "Meanwhile", SessionId: &v1.CanonicalId{Ulid: session}})
	w.asking(&v1.RunRequest{Prompt: "Make it", SessionId: &v1.CanonicalId{Ulid: session}, ApprovalMode: v1.ApprovalMode_APPROVAL_MODE_ASK})
	offline(false)
	once(t, p, "One, two, three.", "I heard: Meanwhile", "Run this command?")

	// With no daemon at all, the page still opens, and later catches up.
	w.Kill()
	p.Reload()
	p.See("Reconnecting")
	p.Await(`document.querySelector("img[src='icon.svg']").naturalWidth > 0`)
	w.OK("daemon", "token")
	once(t, p, "One, two, three.", "I heard: Meanwhile", "Run this command?")
	p.Holds("Message", "half a thought")
	p.Click("Allow once")
	p.See("The result was:")
}

func TestEarlierMessagesComeInOrderAndTheReaderKeepsTheirPlace(t *testing.T) {
	t.Parallel()
	const turns = 45
	w := newWorld(t, nil)
	var session string
	for i := range turns {
		session = must(w.api.Gateway().Run(t.Context(), &v1.RunRequest{Prompt: fmt.Sprintf("turn %d.", i), SessionKey: "long", Workspace: w.Workspace})).SessionId.Ulid
	}
	p := ct.Open(t, w.Home, ct.Phone)
	p.Go("/sessions/" + session)
	const box = `document.querySelector(".talk .scroller")`
	p.See(fmt.Sprintf("I heard: turn %d.", turns-1))
	p.Await(box + ".scrollTop > 0 && " + box + ".scrollHeight - " + box + ".scrollTop - " + box + ".clientHeight < 2")
	for strings.Contains(p.Text(), "Show earlier") {
		shown := p.Eval(`document.querySelectorAll(".items > *").length`)
		p.Click("Show earlier")
		p.Await(`document.querySelectorAll(".items > *").length !== ` + shown)
	}
	var want strings.Builder
	for i := range turns {
		fmt.Fprintf(&want, "turn %d.I heard: turn %d.", i, i)
	}
	if got := p.Eval(`document.querySelector(".items").textContent`); got != want.String() {
		t.Errorf("the conversation is %s", got)
	}
	place := p.Eval(box + ".scrollTop")
	w.finished(&v1.RunRequest{Prompt: "One more", SessionKey: "long"})
	p.See("I heard: One more")
	if now := p.Eval(box + ".scrollTop"); now != place {
		t.Errorf("a new message moved the reader from %s to %s", place, now)
	}
}

func TestWhatAnAgentWritesStaysText(t *testing.T) {
	t.Parallel()
	const script, name = `<script>window.ran=1</script><img src=x onerror="window.ran=1">`, `<img src=x onerror=window.ran=1>.html`
	answer := script + "\n\n[tap](javascript:window.ran=1) [data](data:text/html,x) [here](#/pair/X) [site](https://example.com/)\n\n" +
		"![logo](http://127.0.0.1:9/leak.png)\n\n<iframe src=/console/></iframe><style>*{color:red}</style>\n\n" +
		"```html\" onclick=\"window.ran=1\n" + script + "\n```\n\n```html\n" + script + "\n```\n\nThe end."
	canvas := `<script>try { parent.postMessage(localStorage["palyra.token"], "*") } catch (e) { parent.postMessage(e.name, "*") }</script>`
	w := newWorld(t, scripts{"<b>": {
		pt.Call("write_file", "path", name, "content", script+"\n"),
		call("call_tool", object{"name": "canvas", "input": object{"title": "Page", "format": "html", "content": canvas}}),
		pt.Say(answer),
	}, "Hide": {pt.Shell("touch safe \u202e#txt.exe")}})
	session := w.finished(allows("<b>" + script))
	p := ct.Open(t, w.Home, ct.Desk)
	p.See("<b><script>")
	check := func(where string) {
		t.Helper()
		if got := p.Eval(`window.ran ?? document.querySelector("main :is(img, script, iframe, style, b, [onclick], [onerror])")?.outerHTML ?? ""`); got != "" {
			t.Errorf("in %s: %s", where, got)
		}
	}
	check("Home")
	p.Go("/sessions/" + session)
	p.See("The end.", script, "Image: logo", name)
	p.Await(`document.querySelector(".prose .hljs-tag") !== null`)
	check("the conversation")
	if links := p.Eval(`[...document.querySelectorAll(".prose [href]")].map((a) => a.href + " " + a.rel).join()`); links != "https://example.com/ noopener noreferrer,http://127.0.0.1:9/leak.png noopener noreferrer" {
		t.Errorf("the links are %s", links)
	}
	viewer := p.Eval(`document.querySelector(".call-link").href`)
	p.Click("Changes")
	p.See(name, script)
	p.Await(`document.querySelector(".line .hljs-name") !== null`)
	check("the changes")
	_, approval := w.asking(asks("Hide it"))
	p.Go("/questions/" + approval.Ulid)
	p.See("touch safe ⟨U+202E⟩#txt.exe")
	for _, url := range p.Requests() {
		if !strings.HasPrefix(url, w.api.URL()+"/console/") && !strings.HasPrefix(url, w.api.URL()+"/palyra.v1.") {
			t.Errorf("the page asked for %s", url)
		}
	}
	// Were the sanitizer to fail, the page's policy would still stand.
	if got := p.Eval(`try { document.body.innerHTML = "<b></b>"; "taken" } catch (e) { e.name }`); got != "TypeError" {
		t.Errorf("markup from a plain string was %s", got)
	}

	// A canvas is served from the console's port, but its scripts have no origin.
	p.Do(proto.PageAddScriptToEvaluateOnNewDocument{Source: `addEventListener("message", ({data}) => { if (typeof data === "string") window.heard = data })`})
	p.Visit(viewer)
	if heard := p.Await("window.heard"); heard != "SecurityError" {
		t.Errorf("a canvas read the console's storage: %s", heard)
	}
}

func TestAnAnswerKeepsItsLinesMarksAndSources(t *testing.T) {
	t.Parallel()
	const plain = "Mon: 3~5 days, or 7~9\nTue: 2*3*4 and 2**8 or 3**2\n__init__.py, src/**/*.go and lib/**/*.ts"
	w := newWorld(t, scripts{"Report": {pt.Say(plain + "\n\n**Bold**, *thin*, ~~old~~ [main](cmd/main.go:12)\n\n[2]: https://example.com/source")}})
	session := w.finished(allows("Report"))
	p := ct.Open(t, w.Home, ct.Phone)
	p.Go("/sessions/" + session)
	p.See(plain, "Bold, thin, old main (cmd/main.go:12)", "[2]: https://example.com/source")
	if got := p.Eval(`[...document.querySelectorAll(".prose :is(strong, em, del)")].map((it) => it.innerText).join()`); got != "Bold,thin,old" {
		t.Errorf("%q are styled", got)
	}
}

func TestAWideTableScrollsOnAPhone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scripts{"Report": {pt.Say("| Service | Region | Median | Slowest | Errors | Since |\n|-|-|-|-|-|-|\n| uploader | eu-central-1 | 12 ms | 340 ms | 1 in 900 | 3 May |")}})
	session := w.finished(allows("Report"))
	p := ct.Open(t, w.Home, ct.Phone)
	p.Go("/sessions/" + session)
	p.See("eu-central-1")
	if got := p.Eval(`[...document.querySelectorAll(".prose tr")].map((row) => row.offsetHeight < 45).join()`); got != "true,true" {
		t.Errorf("of the head and the row, these are one line high: %s", got)
	}
}

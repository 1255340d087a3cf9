package bench

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod/lib/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	ct "github.com/palyra/palyra/pkg/dev/consoletest"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

func number(b *testing.B, text string) float64 {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil {
		b.Fatal(err)
	}
	return n
}

// It adds up what a browser with no cache fetches for Home, and then for a session.
func BenchmarkConsoleFirstLoad200KiB(b *testing.B) {
	h, _ := pt.WithModel(b, modeltest.ByStep(pt.Say("Hello.")))
	session := turn(b, h.Client(), "one", h.Workspace).SessionId.Ulid
	const fetched = `document.fonts.ready.then(() => performance.getEntries()
		.filter(({name}) => name.includes("/console/")).reduce((sum, file) => sum + file.encodedBodySize, 0) / 1024)`
	for b.Loop() {
		p := ct.Stranger(b, ct.Phone)
		p.Do(proto.NetworkSetBypassServiceWorker{Bypass: true}) // what comes through it is counted unpacked
		p.SignIn(h)
		b.ReportMetric(number(b, p.Eval(fetched)), "home-KiB")
		p.Go("/sessions/" + session)
		p.See("Hello.")
		b.ReportMetric(number(b, p.Eval(fetched)), "with-a-session-KiB")
	}
	b.ReportMetric(0, "ns/op")
}

// It times from following a link on Home to the frame after the conversation is drawn.
func BenchmarkConsoleOpens10000EventsWithin150PercentOf100(b *testing.B) {
	h, _ := pt.WithModel(b, modeltest.ByStep(pt.Say("An answer with **some** Markdown:\n\n- one\n- two")))
	h.Configure("[models.'openai/scripted']\ncontext_window = 10000000")
	c := h.Client()
	grow := func(events uint64) (session string) {
		for cursor := uint64(0); cursor < events; {
			session = turn(b, c, fmt.Sprint(events), h.Workspace).SessionId.Ulid
			page, err := c.Sessions().GetTranscript(b.Context(), &v1.GetTranscriptRequest{Session: session, PageSize: 1})
			if err != nil {
				b.Fatal(err)
			}
			cursor = page.Cursor
		}
		return session
	}
	short, long := grow(100), grow(10_000)
	p := ct.Open(b, h, ct.Desk)
	open := func(session string) time.Duration {
		p.Go("/")
		p.See("Recent sessions")
		ms := p.Eval(`(async () => {
			const frame = () => new Promise(requestAnimationFrame), began = performance.now();
			location.hash = "/sessions/` + session + `";
			while (!document.querySelector(".items .prose li")) await frame();
			await frame();
			return performance.now() - began;
		})()`)
		return time.Duration(number(b, ms) * float64(time.Millisecond))
	}
	open(short) // the screen's code is fetched once
	var shorts, longs []time.Duration
	for b.Loop() {
		for range 5 {
			shorts = append(shorts, open(short))
			longs = append(longs, open(long))
		}
	}
	b.ReportMetric(median(longs), "median-ms")
	b.ReportMetric(median(longs)/median(shorts), "ratio")
	b.ReportMetric(0, "ns/op")
}

// It scrolls from the top at 150 pixels a frame, as in a hard fling, to the end or for 30 seconds. It notes the time between frames.
func BenchmarkConsoleScrollsADiffOf5000LinesAt60Hz(b *testing.B) {
	var code strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&code, "const value%d = compute(%d, \"some words\"); // and a remark\n", i, i)
	}
	h, _ := pt.WithModel(b, modeltest.ByStep(pt.Call("write_file", "path", "big.js", "content", code.String()), pt.Say("Done.")))
	h.Configure("[models.'openai/scripted']\ncontext_window = 10000000")
	session := turn(b, h.Client(), "one", h.Workspace).SessionId.Ulid
	p := ct.Open(b, h, ct.Desk)
	var frames []float64
	for b.Loop() {
		p.Go("/")
		p.See("Recent sessions")
		b.ReportMetric(float64(timed(func() {
			p.Go("/sessions/" + session + "/changes")
			p.Await(`document.querySelectorAll(".line").length === 5000`)
		}).Milliseconds()), "open-ms")
		p.Await(`document.querySelector(".line .hljs-keyword") !== null`)
		err := json.Unmarshal([]byte(p.Eval(`(async () => {
			const box = document.querySelector(".changes .scroller"), gaps = [], until = performance.now() + 30_000;
			for (let last = await new Promise(requestAnimationFrame); last < until && box.scrollTop + box.clientHeight < box.scrollHeight - 1; ) {
				box.scrollTop += 150;
				const now = await new Promise(requestAnimationFrame);
				gaps.push(now - last);
				last = now;
			}
			return gaps;
		})()`)), &frames)
		if err != nil {
			b.Fatal(err)
		}
	}
	slices.Sort(frames)
	b.ReportMetric(frames[len(frames)/2], "median-frame-ms")
	b.ReportMetric(frames[len(frames)*95/100], "p95-frame-ms")
	b.ReportMetric(0, "ns/op")
}

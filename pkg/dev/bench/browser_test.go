package bench

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/tool/browser/browsertest"
)

// driver is one way to use a browser. observe returns the outline.
type driver struct {
	navigate, click func(string)
	observe         func() string
}

func palyraDriver(b *testing.B) driver {
	service, ctx := pt.New(b).Client().Browser(), b.Context()
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	made, err := service.CreateSession(ctx, &v1.BrowserServiceCreateSessionRequest{AllowPrivate: true})
	check(err)
	id := made.Session.Id
	return driver{
		navigate: func(url string) {
			_, err := service.Navigate(ctx, &v1.NavigateRequest{SessionId: id, Url: url})
			check(err)
		},
		click: func(ref string) {
			_, err := service.Click(ctx, &v1.ClickRequest{SessionId: id, Target: ref})
			check(err)
		},
		observe: func() string {
			res, err := service.Observe(ctx, &v1.ObserveRequest{SessionId: id})
			check(err)
			return res.Page.Outline
		},
	}
}

func playwrightDriver(b *testing.B, program, chromium string) driver {
	cmd := exec.Command(program, "--headless", "--isolated", "--executable-path", chromium)
	if cmd.Dir = b.TempDir(); os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "bench", Version: "1"}, nil).Connect(b.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = session.Close() })
	call := func(name string, arguments map[string]string) string {
		res, err := session.CallTool(b.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments})
		if err != nil {
			b.Fatal(err)
		}
		said := res.Content[0].(*mcp.TextContent).Text
		if res.IsError {
			b.Fatal(said)
		}
		return said
	}
	return driver{
		navigate: func(url string) { call("browser_navigate", map[string]string{"url": url}) },
		click:    func(ref string) { call("browser_click", map[string]string{"target": ref}) },
		observe: func() string {
			_, outline, _ := strings.Cut(call("browser_snapshot", map[string]string{}), "```yaml")
			return outline
		},
	}
}

// It needs playwright-mcp on PATH, which `npm install --global @playwright/mcp` puts there.
func BenchmarkBrowsingInHalfOfPlaywrightMCPsTime(b *testing.B) {
	program, noPlaywright := exec.LookPath("playwright-mcp")
	chromium, noChromium := exec.LookPath("chromium")
	if noPlaywright != nil || noChromium != nil {
		b.Skip("needs chromium, and playwright-mcp from the npm package @playwright/mcp")
	}
	var page strings.Builder
	page.WriteString(`<title>Shop</title><nav><a href=/>Home</a></nav><main><h1>Shop</h1><input placeholder=Search><button onclick="this.textContent='Ordered'">Order</button><ul>`)
	for i := range 100 {
		fmt.Fprintf(&page, `<li><h2><a href=/item/%d>Item %[1]d</a></h2><p>A <b>useful</b> thing, number %[1]d.</p><button>Add</button>`, i)
	}
	site := browsertest.New(b, map[string]string{"/shop": page.String()})
	drivers, names := []driver{palyraDriver(b), playwrightDriver(b, program, chromium)}, []string{"palyra", "playwright"}
	var times [2][]time.Duration
	round := func() {
		for i, d := range drivers {
			var outline string
			times[i] = append(times[i], timed(func() {
				d.navigate(site.URL + "/shop")
				d.click(browsertest.Ref(d.observe(), "Order"))
				outline = d.observe()
			}))
			if !strings.Contains(outline, "Ordered") || !strings.Contains(outline, "Item 99") {
				b.Fatalf("%s saw %s", names[i], outline)
			}
			b.ReportMetric(float64(len(outline)), names[i]+"-outline-bytes")
		}
	}
	round() // starts the browsers
	for b.Loop() {
		round()
	}
	for i, name := range names {
		b.ReportMetric(median(times[i][1:]), name+"-median-ms")
	}
	b.ReportMetric(0, "ns/op")
}

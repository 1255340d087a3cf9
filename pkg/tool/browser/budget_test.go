package browser

import (
	"fmt"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/store/config"
)

func TestACallerCanOnlyLowerTheBudget(t *testing.T) {
	got := must(budgetFor(config.BrowserBudget{MaxTabs: 3, MaxDownloads: 3}, &v1.SessionBudget{MaxTabs: 4, MaxDownloads: 2}))
	if _, err := budgetFor(config.BrowserBudget{}, &v1.SessionBudget{MaxTabs: -1}); got.MaxTabs != 3 || got.MaxDownloads != 2 || err == nil {
		t.Errorf("got %v, and for a negative limit %v", got, err)
	}
}

func TestSizesAndCountsAreBounded(t *testing.T) {
	budget := &v1.SessionBudget{MaxScreenshotBytes: 100, MaxTabs: 1, MaxObserveBytes: 100, MaxLogEntries: 2, MaxDownloadBytes: 10, MaxDownloads: 2, MaxActionsPerSession: 7}
	f := start(t, &options{Budget: budget}, map[string]string{
		"/long": strings.Repeat("<p>line</p>", MaxOutlineLines+1),
		"/a":    `<s onclick="window.open('/a')">Pop</s><script>for (const n of ["one", "two", "three"]) console.log(n)</script>`,
	})
	f.open("/a")
	f.want(said(service.Screenshot(f.ctx, &v1.ScreenshotRequest{SessionId: f.id})), "max_screenshot_bytes")
	f.want(said(service.ExportPdf(f.ctx, &v1.ExportPdfRequest{SessionId: f.id})), "max_download_bytes")
	f.want(said(service.ConsoleLog(f.ctx, &v1.ConsoleLogRequest{SessionId: f.id})), "three", "dropped:1", `!"one"`)
	f.want(said(service.OpenTab(f.ctx, &v1.OpenTabRequest{SessionId: f.id})), "max_tabs")
	f.want(said(service.Upload(f.ctx, &v1.UploadRequest{SessionId: f.id, Files: []*v1.BrowserFile{{Data: make([]byte, MaxUploadBytes+1)}}})), "browser.MaxUploadBytes")
	eventually := func(seen, want string) {
		pt.Eventually(t, want, func() bool {
			seen += said(service.Observe(f.ctx, &v1.ObserveRequest{SessionId: f.id}))
			return strings.Contains(seen, want)
		})
	}
	eventually(f.click("s"), "max_tabs")
	eventually(f.open("/receipt?0123456789"), `"receipt.txt": 10`)
	eventually(f.open("/receipt?0123456789x"), "max_download_bytes")
	eventually(f.open("/receipt?x"), "max_downloads")
	f.want(said(service.ListDownloads(f.ctx, &v1.ListDownloadsRequest{SessionId: f.id})), "number:2", "!number:3")
	f.want(said(service.GetDownload(f.ctx, &v1.GetDownloadRequest{SessionId: f.id, Number: 2})), "max_download_bytes")
	f.want(f.open("/long"), "part 1 of 1429")
	f.want(said(service.Observe(f.ctx, &v1.ObserveRequest{SessionId: f.id, Part: 1429})), "browser.MaxOutlineLines")
	f.want(f.open("/a"), "max_actions_per_session")
	f.want(said(service.CloseSession(f.ctx, &v1.BrowserServiceCloseSessionRequest{SessionId: f.id})), "!error")
}

func TestTimeIsBounded(t *testing.T) {
	f := start(t, &options{Budget: &v1.SessionBudget{MaxNavigationTimeoutMs: 100}}, map[string]string{"/a": `<button>Buy</button><div style="position:fixed;inset:0">Cookies</div>`})
	f.want(f.open("/hang"), "max_navigation_timeout_ms")
	f.restart(&options{Budget: &v1.SessionBudget{MaxActionTimeoutMs: 700}})
	f.open("/a")
	pt.Eventually(t, "the cover to be named", func() bool { // a loaded machine may run out of time before it looks
		return strings.Contains(f.want(f.click("button"), "max_action_timeout_ms"), `covered by <div> "Cookies"`)
	})
	for name, budget := range map[string]*v1.SessionBudget{"max_session_lifetime_ms": {MaxSessionLifetimeMs: 1}, "max_idle_ms": {MaxIdleMs: 1}} {
		f.restart(&options{Budget: budget})
		pt.Eventually(t, name, func() bool {
			return must(service.GetSession(f.ctx, &v1.BrowserServiceGetSessionRequest{SessionId: f.id})).Session.EndReason != ""
		})
		f.want(f.open("/a"), name)
		f.want(said(service.CloseSession(f.ctx, &v1.BrowserServiceCloseSessionRequest{SessionId: f.id})), "!error")
	}
}

func TestSessionsAreBounded(t *testing.T) {
	s := new(Service)
	for i := range MaxSessions + 1 {
		if err := s.add(newSession(s, "p", "", false, nil)); strings.Contains(fmt.Sprint(err), "browser.MaxSessions") != (i == MaxSessions) {
			t.Errorf("session %d gave %v", i+1, err)
		}
	}
}

package browser

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/output"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/tool/browser/browsertest"
)

// service is shared, so that Chromium starts once.
var service = &Service{Settings: func() config.Browser { return config.Browser{Budget: config.BrowserBudget{MaxActionTimeoutMs: 60_000}} }}

func TestMain(m *testing.M) {
	service.Dir = must(os.MkdirTemp("", "browser"))
	m.Run()
	service.Close()
	_ = os.RemoveAll(service.Dir)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type options = v1.BrowserServiceCreateSessionRequest

type fixture struct {
	*testing.T
	*browsertest.Site
	ctx context.Context
	id  *v1.CanonicalId
}

// start serves pages, and makes a session that is not yet at any.
func start(t *testing.T, o *options, pages map[string]string) *fixture {
	t.Parallel()
	if pt.Program(t, "chromium"); testing.Short() {
		t.Skip("starts Chromium")
	}
	f := &fixture{T: t, Site: browsertest.New(t, pages), ctx: access.With(context.Background(), access.Owner())}
	t.Cleanup(f.close)
	f.restart(o)
	return f
}

func (f *fixture) close() {
	_, _ = service.CloseSession(f.ctx, &v1.BrowserServiceCloseSessionRequest{SessionId: f.id})
}

func (f *fixture) restart(o *options) {
	f.close()
	f.id = must(service.CreateSession(f.ctx, o)).Session.Id
}

// said returns a page, any other response or an error as text.
func said(res fmt.Stringer, err error) string {
	if err != nil {
		return "error: " + err.Error()
	} else if paged, ok := res.(interface{ GetPage() *v1.BrowserPage }); ok {
		return output.BrowserPage(paged.GetPage())
	}
	return res.String()
}

func (f *fixture) open(path string) string {
	return said(service.Navigate(f.ctx, &v1.NavigateRequest{SessionId: f.id, Url: f.URL + path, AllowPrivate: true}))
}

func (f *fixture) click(target string) string {
	return said(service.Click(f.ctx, &v1.ClickRequest{SessionId: f.id, Target: target}))
}

func (f *fixture) fill(target, text string, submit bool) string {
	return said(service.Type(f.ctx, &v1.TypeRequest{SessionId: f.id, Target: target, Text: text, Submit: submit}))
}

func (f *fixture) wait(text string) string {
	return said(service.WaitFor(f.ctx, &v1.WaitForRequest{SessionId: f.id, Text: text}))
}

// want checks that got holds each part, and none that starts with "!".
func (f *fixture) want(got string, parts ...string) string {
	f.Helper()
	for _, part := range parts {
		if text, absent := strings.CutPrefix(part, "!"); strings.Contains(got, text) == absent {
			f.Errorf("want %q in:\n%s", part, got)
		}
	}
	return got
}

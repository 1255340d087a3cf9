package browser

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/go-rod/rod/lib/proto"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/tool/browser/chromium"
)

// setUpTimeout bounds the making of a context or a tab, which no budget counts.
const setUpTimeout = 30 * time.Second

func (s *session) profileDir() string {
	return filepath.Join(s.service.dirOf(s.principal), "profiles", s.profile)
}

func (s *session) cookieFile() string { return filepath.Join(s.profileDir(), "cookies.json") }

func (s *session) downloadDir() string { return s.service.scratch(string(s.id)) }

// activeTab returns the tab that actions go to, first making whatever is
// missing, as after a crash. The caller has the turn.
func (s *session) activeTab() (*tab, error) {
	if s.browser == nil || !s.browser.Alive() {
		lost := s.browser != nil
		s.leave()
		if err := s.enter(); err != nil {
			s.leave()
			return nil, err
		}
		if lost {
			s.update(func() { s.note("The browser had stopped, and this is a new one.") })
		}
	}
	if t := locked(s, func() *tab { return s.active }); t != nil {
		return t, nil
	}
	return s.newTab()
}

// enter gives the session a context in the shared browser, or for a profile a browser of its own.
func (s *session) enter() (err error) {
	p := place{targets: map[proto.TargetSessionID]*tab{}, frames: map[proto.PageFrameID]bool{}, requests: map[string]*request{}}
	defer s.update(func() { s.place = p })
	if p.proxy, err = s.guard.Proxy(); err != nil {
		return err
	}
	if s.profile != "" {
		p.browser, err = s.service.launch(s.profileDir(), p.proxy.URL)
	} else {
		p.browser, err = s.service.sharedBrowser()
	}
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(s.life, setUpTimeout)
	defer cancel()
	c := p.browser.On(ctx, "")
	if s.profile == "" {
		made, err := proto.TargetCreateBrowserContext{ProxyServer: p.proxy.URL, ProxyBypassList: chromium.Bypass}.Call(c)
		if err != nil {
			return err
		}
		p.context = made.BrowserContextID
	} else if saved, err := os.ReadFile(s.cookieFile()); err == nil {
		_, _ = c.Call(ctx, "", "Storage.setCookies", json.RawMessage(saved)) // if they are damaged, the profile's own remain
	}
	if err := os.MkdirAll(s.downloadDir(), 0o700); err != nil {
		return err
	}
	return proto.BrowserSetDownloadBehavior{
		Behavior: proto.BrowserSetDownloadBehaviorBehaviorAllowAndName, BrowserContextID: p.context, DownloadPath: s.downloadDir(), EventsEnabled: true,
	}.Call(c)
}

// leave undoes enter. The caller has the turn.
func (s *session) leave() {
	var p place
	s.update(func() { p, s.place = s.place, place{} })
	if p.proxy != nil {
		p.proxy.Close()
	}
	if p.context != "" {
		p.browser.Post("", proto.TargetDisposeBrowserContext{BrowserContextID: p.context})
	} else if p.browser != nil && s.profile != "" {
		p.browser.Close()
	}
	_ = os.RemoveAll(s.downloadDir())
}

func (s *session) patience() time.Duration {
	return s.service.Settings().HangTimeout.Or(DefaultHangTimeout)
}

// saveCookies keeps a profile's cookies beside it, because Chromium forgets
// those without an expiry, and writes the others late. The caller has the turn.
func (s *session) saveCookies() {
	if s.profile == "" || s.browser == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), s.patience())
	defer cancel()
	cookies, err := s.browser.On(ctx, "").Call(ctx, "", "Storage.getCookies", struct{}{})
	if err != nil || string(cookies) == s.savedCookies {
		return
	}
	if err := disk.Write(s.cookieFile(), cookies, 0o600); err != nil {
		s.update(func() { s.note("The profile's cookies were not saved: " + err.Error()) })
		return
	}
	s.savedCookies = string(cookies)
}

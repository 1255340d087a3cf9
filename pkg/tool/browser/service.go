// Package browser serves BrowserService on a real Chromium. It runs in
// browserd; the daemon reaches it through package sidecar.
package browser

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/base/tether"
	"github.com/palyra/palyra/pkg/safety/egress"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/tool/browser/chromium"
)

// Service holds the sessions. Set its fields before use, and Close it after.
type Service struct {
	// Dir holds profiles, relayed text and each process's temporary files.
	Dir      string
	Settings func() config.Browser
	// Guard is copied for each session, which sets Private.
	Guard egress.Guard

	mu       sync.Mutex // guards sessions, and is never held across a call to a browser
	sessions []*session // newest first

	launching sync.Mutex // guards shared
	shared    *chromium.Browser

	relaying sync.Mutex // guards the files of relayed text
}

func (s *Service) scratch(names ...string) string {
	return filepath.Join(s.Dir, "tmp", strconv.Itoa(os.Getpid()), filepath.Join(names...))
}

func (s *Service) dirOf(principal string) string {
	return filepath.Join(s.Dir, "principals", fmt.Sprintf("%.8x", sha256.Sum256([]byte(principal))))
}

func (s *Service) launch(dir, proxy string) (*chromium.Browser, error) {
	executable, err := chromium.Find(s.Settings().Executable)
	if err != nil {
		return nil, err
	}
	left, _ := filepath.Glob(filepath.Join(s.Dir, "tmp", "*")) // by processes that were killed
	for _, dir := range left {
		if pid, err := strconv.Atoi(filepath.Base(dir)); err == nil && tether.Gone(pid) {
			_ = os.RemoveAll(dir)
		}
	}
	return chromium.Launch(executable, dir, proxy, s.dispatch)
}

// sharedBrowser returns the process in which sessions without a profile each have a context.
func (s *Service) sharedBrowser() (_ *chromium.Browser, err error) {
	s.launching.Lock()
	defer s.launching.Unlock()
	if s.shared != nil {
		s.shared.KillIfHung(s.Settings().HangTimeout.Or(DefaultHangTimeout))
	}
	if s.shared == nil || !s.shared.Alive() {
		_ = os.RemoveAll(s.scratch("shared"))
		s.shared, err = s.launch(s.scratch("shared"), "")
	}
	return s.shared, err
}

func (s *Service) all() []*session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.sessions)
}

// Close ends every session and browser.
func (s *Service) Close() {
	s.launching.Lock()
	if s.shared != nil {
		s.shared.Kill()
	}
	s.launching.Unlock()
	for _, one := range s.all() {
		s.remove(one)
	}
	_ = os.RemoveAll(s.scratch())
}

func (s *Service) remove(one *session) {
	one.end(fault.State("the browser session was closed"))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sessions = slices.DeleteFunc(s.sessions, func(other *session) bool { return other == one })
}

func (s *Service) find(ctx context.Context, id *v1.CanonicalId) (*session, error) {
	if ids.Of(id) == "" {
		return nil, fault.Invalid("sessionId is missing; CreateSession gives one")
	}
	for _, one := range s.all() {
		if one.id == ids.Of(id) && access.From(ctx).Sees(one.principal) {
			return one, nil
		}
	}
	return nil, fault.NotFound("there is no browser session %s: it was closed, or browserd has restarted; open the page again", ids.Of(id))
}

func mayAllowPrivate(ctx context.Context, asked bool) error {
	if asked && !access.From(ctx).Has(v1.Right_RIGHT_APPROVE) {
		return fault.Denied("allowing private addresses needs a token with the approve right")
	}
	return nil
}

func (s *Service) Health(context.Context, *v1.BrowserServiceHealthRequest) (*v1.BrowserServiceHealthResponse, error) {
	executable, err := chromium.Find(s.Settings().Executable)
	res := &v1.BrowserServiceHealthResponse{Executable: executable, Sessions: int32(len(s.all())), Pid: int32(os.Getpid())}
	if err != nil {
		res.Problem = err.Error()
	}
	return res, nil
}

func (s *Service) CreateSession(ctx context.Context, req *v1.BrowserServiceCreateSessionRequest) (*v1.BrowserServiceCreateSessionResponse, error) {
	profile := strings.ToLower(req.Profile)
	if len(profile) > MaxProfileBytes || strings.Trim(profile, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
		return nil, fault.Invalid("%.80q cannot name a profile; use up to %d (browser.MaxProfileBytes) letters, digits, - and _", req.Profile, MaxProfileBytes)
	}
	budget, err := budgetFor(s.Settings().Budget, req.Budget)
	if err == nil {
		err = mayAllowPrivate(ctx, req.AllowPrivate || req.ProxyUrl != "")
	}
	if err != nil {
		return nil, err
	}
	one := newSession(s, access.From(ctx).Principal, profile, req.AllowPrivate, budget)
	if req.ProxyUrl != "" {
		if one.guard.Via, err = egress.ParseURL(req.ProxyUrl); err != nil {
			return nil, fault.Invalid("proxyUrl is not a URL like http://127.0.0.1:3128")
		}
	}
	if err := s.add(one); err != nil {
		return nil, err
	}
	if err = one.take(ctx); err == nil {
		_, err = one.activeTab()
		one.give()
	}
	if err != nil {
		s.remove(one)
		return nil, err
	}
	go one.expire()
	return &v1.BrowserServiceCreateSessionResponse{Session: one.describe()}, nil
}

func (s *Service) add(one *session) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	live := slices.DeleteFunc(slices.Clone(s.sessions), func(other *session) bool { return other.life.Err() != nil })
	if len(live) >= MaxSessions {
		return fault.Limit("%d browser sessions are open (browser.MaxSessions); close one with `palyra browser close`", MaxSessions)
	}
	for _, other := range live {
		if one.profile != "" && other.profile == one.profile && other.principal == one.principal {
			return fault.State("the profile %s is in use by browser session %s; go on in that one, or close it", one.profile, other.id)
		}
	}
	s.sessions = slices.Insert(s.sessions, 0, one)
	return nil
}

func (s *Service) GetSession(ctx context.Context, req *v1.BrowserServiceGetSessionRequest) (*v1.BrowserServiceGetSessionResponse, error) {
	one, err := s.find(ctx, req.SessionId)
	if err != nil {
		return nil, err
	}
	return &v1.BrowserServiceGetSessionResponse{Session: one.describe()}, nil
}

func (s *Service) ListSessions(ctx context.Context, req *v1.BrowserServiceListSessionsRequest) (*v1.BrowserServiceListSessionsResponse, error) {
	var seen []*v1.BrowserSession
	for _, one := range s.all() {
		if access.From(ctx).Sees(one.principal) {
			seen = append(seen, one.describe())
		}
	}
	seen, next, err := page.Of(seen, req)
	return &v1.BrowserServiceListSessionsResponse{Sessions: seen, NextPageToken: next}, err
}

func (s *Service) CloseSession(ctx context.Context, req *v1.BrowserServiceCloseSessionRequest) (*v1.BrowserServiceCloseSessionResponse, error) {
	one, err := s.find(ctx, req.SessionId)
	if err != nil {
		return nil, err
	}
	defer s.remove(one)
	return &v1.BrowserServiceCloseSessionResponse{Session: one.describe()}, nil
}

package browser

import (
	"context"
	"os"
	"slices"

	"github.com/go-rod/rod/lib/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
)

type tab struct {
	number  int32
	id      proto.PageFrameID
	session proto.TargetSessionID

	// The session's mu guards these.
	url, title, dialog string
	remote             map[proto.PageFrameID]proto.TargetSessionID // frames in other processes
	ready, closed      bool
	// leaving means that the page has asked for a navigation that has not begun.
	leaving, loading, parsed bool
	documents, popUps        int
	status                   int32
	failure                  error
	interrupt                context.CancelCauseFunc

	// The session's turn guards these.
	spans    []span
	shown    []string // the last outline
	shownDoc int
}

// stop ends the call that is at work in the tab, if there is one.
func (t *tab) stop(why error) {
	if t.interrupt != nil {
		t.interrupt(why)
	}
}

func (s *session) tooManyTabs(what string) error {
	return over(what, "max_tabs", s.budget.MaxTabs, "close a tab first")
}

// newTab opens a blank tab, and makes it the active one.
func (s *session) newTab() (t *tab, err error) {
	if locked(s, func() int { return len(s.tabs) }) >= int(s.budget.MaxTabs) {
		return nil, s.tooManyTabs("no tab was opened")
	}
	ctx, cancel := context.WithTimeout(s.life, setUpTimeout)
	defer cancel()
	go s.watch(ctx, s.browser)
	made, err := proto.TargetCreateTarget{URL: "about:blank", BrowserContextID: s.context}.Call(s.browser.On(ctx, ""))
	if err != nil {
		return nil, err
	}
	err = s.await(ctx, func() bool {
		at := slices.IndexFunc(s.tabs, func(t *tab) bool { return t.ready && string(t.id) == string(made.TargetID) })
		if at >= 0 {
			t, s.active = s.tabs[at], s.tabs[at]
		}
		return at >= 0
	})
	if err == nil { // its answer shows that the tab's process has started
		_, err = proto.PageGetFrameTree{}.Call(s.browser.On(ctx, t.session))
	}
	return t, err
}

func (s *session) tabNumbered(number int32) (*tab, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tabs {
		if t.number == number || number == 0 && t == s.active {
			return t, nil
		}
	}
	return nil, fault.NotFound("there is no tab %d; list the tabs to see their numbers", number)
}

func (s *Service) ListTabs(ctx context.Context, req *v1.ListTabsRequest) (*v1.ListTabsResponse, error) {
	all, next, err := list(ctx, s, req.SessionId, req, func(one *session) (all []*v1.BrowserTab) {
		for _, t := range one.tabs {
			all = append(all, &v1.BrowserTab{Number: t.number, Url: one.address(t), Title: t.title, Active: t == one.active})
		}
		return all
	})
	return &v1.ListTabsResponse{Tabs: all, NextPageToken: next}, err
}

func (s *Service) OpenTab(ctx context.Context, req *v1.OpenTabRequest) (*v1.OpenTabResponse, error) {
	page, err := s.act(ctx, req.SessionId, plan{loads: true, whole: true, despiteDialog: true}, func(c *call) (err error) {
		var address string
		if req.Url != "" {
			if address, err = c.admit(req.Url, req.AllowPrivate); err != nil {
				return err
			}
		}
		if c.tab, err = c.newTab(); err != nil || address == "" {
			return err
		}
		return c.load(address)
	})
	return &v1.OpenTabResponse{Page: page}, err
}

func (s *Service) SwitchTab(ctx context.Context, req *v1.SwitchTabRequest) (*v1.SwitchTabResponse, error) {
	page, err := s.act(ctx, req.SessionId, plan{whole: true, despiteDialog: true}, func(c *call) (err error) {
		if c.tab, err = c.tabNumbered(req.Tab); err != nil {
			return err
		}
		c.update(func() { c.active = c.tab })
		return proto.PageBringToFront{}.Call(c.top())
	})
	return &v1.SwitchTabResponse{Page: page}, err
}

func (s *Service) CloseTab(ctx context.Context, req *v1.CloseTabRequest) (*v1.CloseTabResponse, error) {
	page, err := s.act(ctx, req.SessionId, plan{whole: true, despiteDialog: true}, func(c *call) error {
		t, err := c.tabNumbered(req.Tab)
		if err != nil {
			return err
		}
		c.browser.Post("", proto.TargetCloseTarget{TargetID: proto.TargetTargetID(t.id)})
		return c.await(c.ctx, func() bool { return t.closed })
	})
	return &v1.CloseTabResponse{Page: page}, err
}

func (s *Service) ResetState(ctx context.Context, req *v1.ResetStateRequest) (*v1.ResetStateResponse, error) {
	page, err := s.act(ctx, req.SessionId, plan{whole: true, despiteDialog: true}, func(c *call) error {
		if c.leave(); c.profile != "" {
			c.savedCookies = ""
			return os.RemoveAll(c.profileDir())
		}
		return nil
	})
	return &v1.ResetStateResponse{Page: page}, err
}

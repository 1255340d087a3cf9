package browser

import (
	"context"
	"errors"
	"mime"
	"path/filepath"
	"strings"

	"github.com/go-rod/rod/lib/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
)

func (s *Service) Navigate(ctx context.Context, req *v1.NavigateRequest) (*v1.NavigateResponse, error) {
	page, err := s.act(ctx, req.SessionId, plan{loads: true, whole: true, despiteDialog: true, timeoutMs: req.TimeoutMs}, func(c *call) error {
		address, err := c.admit(req.Url, req.AllowPrivate)
		if err != nil {
			return err
		}
		if locked(c.session, func() bool { return c.tab.dialog != "" }) {
			_ = c.answer(false, "")
		}
		return c.load(address)
	})
	return &v1.NavigateResponse{Page: page}, err
}

// travel sends a request that starts a navigation, but is answered before it has begun.
func (c *call) travel(send func(proto.Client) error) error {
	c.update(func() { c.tab.leaving = true })
	return send(c.top())
}

func (s *Service) GoBack(ctx context.Context, req *v1.GoBackRequest) (*v1.GoBackResponse, error) {
	page, err := s.act(ctx, req.SessionId, plan{loads: true, whole: true}, func(c *call) error {
		history, err := proto.PageGetNavigationHistory{}.Call(c.top())
		if err != nil {
			return err
		} else if history.CurrentIndex < 1 {
			return fault.State("there is no page to go back to; navigate to one")
		}
		return c.travel(proto.PageNavigateToHistoryEntry{EntryID: history.Entries[history.CurrentIndex-1].ID}.Call)
	})
	return &v1.GoBackResponse{Page: page}, err
}

func (s *Service) Reload(ctx context.Context, req *v1.ReloadRequest) (*v1.ReloadResponse, error) {
	page, err := s.act(ctx, req.SessionId, plan{loads: true, whole: true}, func(c *call) error { return c.travel(proto.PageReload{}.Call) })
	return &v1.ReloadResponse{Page: page}, err
}

// point moves the pointer to a target, and clicks there so many times.
func (c *call) point(target string, n need, clicks int) error {
	_, at, err := c.target(target, n)
	if err != nil {
		return err
	}
	events := []proto.InputDispatchMouseEvent{{Type: proto.InputDispatchMouseEventTypeMouseMoved}}
	for count := 1; count <= clicks; count++ {
		events = append(events,
			proto.InputDispatchMouseEvent{Type: proto.InputDispatchMouseEventTypeMousePressed, Button: proto.InputMouseButtonLeft, ClickCount: count},
			proto.InputDispatchMouseEvent{Type: proto.InputDispatchMouseEventTypeMouseReleased, Button: proto.InputMouseButtonLeft, ClickCount: count})
	}
	for _, e := range events {
		e.X, e.Y = at.X, at.Y
		if err := e.Call(c.top()); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) Click(ctx context.Context, req *v1.ClickRequest) (*v1.ClickResponse, error) {
	clicks := 1
	if req.DoubleClick {
		clicks = 2
	}
	page, err := s.act(ctx, req.SessionId, plan{host: req.Host}, func(c *call) error { return c.point(req.Target, usable, clicks) })
	return &v1.ClickResponse{Page: page}, err
}

func (s *Service) Hover(ctx context.Context, req *v1.HoverRequest) (*v1.HoverResponse, error) {
	page, err := s.act(ctx, req.SessionId, plan{}, func(c *call) error { return c.point(req.Target, reachable, 0) })
	return &v1.HoverResponse{Page: page}, err
}

// apply waits for a target, and calls one of our functions on it.
func (c *call) apply(target string, n need, function string, a args) (answer string, err error) {
	e, _, err := c.target(target, n)
	if err != nil {
		return "", err
	}
	a.Ref = e.ref
	return ask[string](c, e.frame, function, &a)
}

func (s *Service) Type(ctx context.Context, req *v1.TypeRequest) (*v1.TypeResponse, error) {
	page, err := s.act(ctx, req.SessionId, plan{host: req.Host}, func(c *call) error {
		kind, err := c.apply(req.Target, usable, "fill", args{Text: req.Text, Origin: req.SecretOrigin})
		if kind == "password" || kind == "secret" {
			c.secrets.Add("typed", req.Text)
		}
		switch {
		case err != nil || kind == "set" || kind == "secret":
		case req.Text == "":
			err = c.press("Delete")
		default:
			err = proto.InputInsertText{Text: req.Text}.Call(c.top())
		}
		if err == nil && req.Submit {
			err = c.press("Enter")
		}
		return err
	})
	return &v1.TypeResponse{Page: page}, err
}

func (s *Service) Press(ctx context.Context, req *v1.PressRequest) (*v1.PressResponse, error) {
	page, err := s.act(ctx, req.SessionId, plan{host: req.Host}, func(c *call) error {
		if req.Target != "" {
			if _, err := c.apply(req.Target, usable, "focus", args{}); err != nil {
				return err
			}
		}
		return c.press(req.Key)
	})
	return &v1.PressResponse{Page: page}, err
}

func (s *Service) Select(ctx context.Context, req *v1.SelectRequest) (*v1.SelectResponse, error) {
	page, err := s.act(ctx, req.SessionId, plan{host: req.Host}, func(c *call) error {
		_, err := c.apply(req.Target, usable, "select", args{Values: req.Values})
		return err
	})
	return &v1.SelectResponse{Page: page}, err
}

func (s *Service) Scroll(ctx context.Context, req *v1.ScrollRequest) (*v1.ScrollResponse, error) {
	page, err := s.act(ctx, req.SessionId, plan{}, func(c *call) (err error) {
		if by := (args{X: float64(req.X), Y: float64(req.Y)}); req.Target == "" {
			_, err = ask[string](c, c.topFrame(), "scroll", &by)
		} else {
			_, err = c.apply(req.Target, visible, "scroll", by)
		}
		return err
	})
	return &v1.ScrollResponse{Page: page}, err
}

func (s *Service) WaitFor(ctx context.Context, req *v1.WaitForRequest) (*v1.WaitForResponse, error) {
	if (req.Text == "") == (req.Target == "") {
		return nil, fault.Invalid("give either a text or a target to wait for")
	}
	shows := func(c *call) (bool, error) {
		if req.Text != "" {
			_, lines, err := c.outline(c.topFrame(), "")
			return strings.Contains(strings.Join(strings.Fields(strings.Join(lines, " ")), " "), strings.Join(strings.Fields(req.Text), " ")), err
		}
		_, at, err := c.probe(req.Target, visible)
		if req.Gone && errors.Is(err, errStale) {
			return false, nil
		}
		return at.Wait == "", err
	}
	page, err := s.act(ctx, req.SessionId, plan{timeoutMs: req.TimeoutMs}, func(c *call) error {
		return c.retry(func() (string, error) {
			if there, err := shows(c); err != nil || there != req.Gone {
				return "", err
			}
			return "still waiting for " + req.Text + req.Target + "; observe the page to see what is there", nil
		})
	})
	return &v1.WaitForResponse{Page: page}, err
}

type upload struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Content []byte `json:"content"`
}

func (s *Service) Upload(ctx context.Context, req *v1.UploadRequest) (*v1.UploadResponse, error) {
	var files []upload
	size := 0
	for _, f := range req.Files {
		kind, _, _ := strings.Cut(mime.TypeByExtension(filepath.Ext(f.Name)), ";")
		files, size = append(files, upload{filepath.Base(f.Name), kind, f.Data}), size+len(f.Data)
	}
	if size > MaxUploadBytes {
		return nil, fault.Limit("the files are larger than %d MiB together (browser.MaxUploadBytes); upload fewer or smaller ones", MaxUploadBytes>>20)
	}
	page, err := s.act(ctx, req.SessionId, plan{host: req.Host}, func(c *call) error {
		_, err := c.apply(req.Target, present, "upload", args{Files: files})
		return err
	})
	return &v1.UploadResponse{Page: page}, err
}

func (c *call) answer(accept bool, text string) error {
	if locked(c.session, func() bool { return c.tab.dialog == "" }) {
		return fault.State("no dialog is open; observe the page")
	}
	c.update(func() { c.tab.dialog = "" })
	return proto.PageHandleJavaScriptDialog{Accept: accept, PromptText: text}.Call(c.top())
}

func (s *Service) HandleDialog(ctx context.Context, req *v1.HandleDialogRequest) (*v1.HandleDialogResponse, error) {
	page, err := s.act(ctx, req.SessionId, plan{despiteDialog: true, host: req.Host}, func(c *call) error { return c.answer(req.Accept, req.Text) })
	return &v1.HandleDialogResponse{Page: page}, err
}

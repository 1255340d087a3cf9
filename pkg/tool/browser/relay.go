package browser

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/base/text"
)

func (s *Service) RelayAction(ctx context.Context, req *v1.RelayActionRequest) (*v1.RelayActionResponse, error) {
	res := &v1.RelayActionResponse{SessionId: req.SessionId}
	item := &v1.RelayedContext{Kind: req.Kind, Url: req.Url, Title: req.Title, Text: req.Text, CreateTime: timestamppb.Now()}
	switch {
	case req.Kind == v1.RelayKind_RELAY_KIND_UNSPECIFIED:
		return nil, fault.Invalid("kind is missing; give RELAY_KIND_OPEN_TAB, RELAY_KIND_CAPTURE_SELECTION or RELAY_KIND_PAGE_SNAPSHOT")
	case req.Kind == v1.RelayKind_RELAY_KIND_OPEN_TAB:
		return s.relayTab(ctx, req)
	case req.Kind == v1.RelayKind_RELAY_KIND_CAPTURE_SELECTION && req.Text == "" && req.SessionId != nil:
		err := s.look(ctx, req.SessionId, func(c *call) error {
			selected, err := ask[string](c, c.topFrame(), "selection", nil)
			c.update(func() { item.Text, item.Url, item.Title = c.secrets.String(selected), c.address(c.tab), c.tab.title })
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return res, s.keep(ctx, item)
}

func (s *Service) relayTab(ctx context.Context, req *v1.RelayActionRequest) (*v1.RelayActionResponse, error) {
	if req.SessionId != nil {
		_, err := s.OpenTab(ctx, &v1.OpenTabRequest{SessionId: req.SessionId, Url: req.Url})
		return &v1.RelayActionResponse{SessionId: req.SessionId}, err
	}
	made, err := s.CreateSession(ctx, new(v1.BrowserServiceCreateSessionRequest))
	if err != nil {
		return nil, err
	}
	if _, err = s.Navigate(ctx, &v1.NavigateRequest{SessionId: made.Session.Id, Url: req.Url}); err != nil {
		_, _ = s.CloseSession(ctx, &v1.BrowserServiceCloseSessionRequest{SessionId: made.Session.Id})
	}
	return &v1.RelayActionResponse{SessionId: made.Session.Id}, err
}

// relayed reads the caller's texts, which are in a file so that they outlast an idle browserd.
func (s *Service) relayed(ctx context.Context) (all *v1.ListRelayedContextsResponse, file string, err error) {
	all, file = new(v1.ListRelayedContextsResponse), filepath.Join(s.dirOf(access.From(ctx).Principal), "relayed.binpb")
	data, err := os.ReadFile(file)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		err = proto.Unmarshal(data, all)
	}
	if err != nil {
		err = fault.State("read %s: %w; delete it to start afresh", file, err)
	}
	return all, file, err
}

func (s *Service) keep(ctx context.Context, item *v1.RelayedContext) error {
	if item.Text == "" {
		return fault.Invalid("there is no text to hand over; send text, or name a session in which some is selected")
	} else if len(item.Text) > MaxRelayBytes {
		return fault.Limit("the text is larger than %d KiB (browser.MaxRelayBytes); send less", MaxRelayBytes>>10)
	}
	item.Text, item.Url, item.Title = redact.New().String(item.Text), text.Head(maskURL(item.Url), lineBytes), text.Line(item.Title, lineBytes)
	s.relaying.Lock()
	defer s.relaying.Unlock()
	all, file, err := s.relayed(ctx)
	if err != nil {
		return err
	}
	all.Contexts = append([]*v1.RelayedContext{item}, all.Contexts[:min(len(all.Contexts), MaxRelayed-1)]...)
	data, err := proto.Marshal(all)
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o700)); err != nil {
		return err
	}
	return disk.Write(file, data, 0o600)
}

func (s *Service) ListRelayedContexts(ctx context.Context, req *v1.ListRelayedContextsRequest) (*v1.ListRelayedContextsResponse, error) {
	all, _, err := s.relayed(ctx)
	if err == nil {
		all.Contexts, all.NextPageToken, err = page.Of(all.Contexts, req)
	}
	return all, err
}

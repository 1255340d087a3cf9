package browser

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-rod/rod/lib/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
)

type download struct {
	*v1.BrowserDownload
	guid string
	// told means that a result has reported its end.
	told bool
}

func (d *download) running() bool { return !d.Done && d.Error == "" }

func (s *session) onDownload(e *event) {
	b, cancel, file := s.browser, proto.BrowserCancelDownload{GUID: e.GUID, BrowserContextID: s.context}, filepath.Join(s.downloadDir(), filepath.Base(e.GUID))
	discard := func() { // a small file may be whole before the browser hears of it
		_ = cancel.Call(b.On(s.life, ""))
		_ = os.Remove(file)
	}
	at := slices.IndexFunc(s.downloads, func(d *download) bool { return d.guid == e.GUID })
	switch begins := e.Method == "Browser.downloadWillBegin"; {
	case begins && !s.frames[e.FrameID], !begins && at < 0:
	case begins && len(s.downloads) >= int(s.budget.MaxDownloads):
		s.note(over("a download was refused", "max_downloads", s.budget.MaxDownloads, "open a new session").Error())
		go discard()
	case begins:
		s.downloads = append(s.downloads, &download{guid: e.GUID, BrowserDownload: &v1.BrowserDownload{
			Number: int32(len(s.downloads) + 1), Name: s.clean(e.SuggestedFilename), Url: s.clean(maskURL(e.URL)),
		}})
	case max(e.ReceivedBytes, e.TotalBytes) > float64(s.budget.MaxDownloadBytes):
		s.downloads[at].Error = over("the file is too large", "max_download_bytes", s.budget.MaxDownloadBytes, "fetch it another way").Error()
		go discard()
	case s.downloads[at].running():
		d := s.downloads[at]
		if d.SizeBytes, d.Done = int64(e.ReceivedBytes), e.State == "completed"; e.State == "canceled" {
			d.Error = "the download was interrupted; try it again"
		}
	}
}

func (s *Service) ListDownloads(ctx context.Context, req *v1.ListDownloadsRequest) (*v1.ListDownloadsResponse, error) {
	all, next, err := list(ctx, s, req.SessionId, req, func(one *session) (all []*v1.BrowserDownload) {
		for _, d := range one.downloads {
			all = append(all, d.BrowserDownload)
		}
		return all
	})
	return &v1.ListDownloadsResponse{Downloads: all, NextPageToken: next}, err
}

func (s *Service) GetDownload(ctx context.Context, req *v1.GetDownloadRequest) (*v1.GetDownloadResponse, error) {
	one, err := s.find(ctx, req.SessionId)
	if err != nil {
		return nil, err
	}
	var d *download
	one.update(func() {
		if req.Number < 1 || int(req.Number) > len(one.downloads) {
			err = fault.NotFound("the session has no download %d; list them to see their numbers", req.Number)
		} else if d = one.downloads[req.Number-1]; d.running() {
			err = fault.State("download %d is still arriving; try again soon", req.Number)
		} else if d.Error != "" {
			err = fault.State("%s", d.Error)
		}
	})
	if err != nil {
		return nil, err
	}
	content, err := os.ReadFile(filepath.Join(one.downloadDir(), filepath.Base(d.guid)))
	return &v1.GetDownloadResponse{Download: d.BrowserDownload, Data: content}, err
}

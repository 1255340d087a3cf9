package browser

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-rod/rod/lib/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/text"
)

// outline returns a frame's title and lines, with those of the frames inside it.
func (c *call) outline(f *frame, indent string) (title string, lines []string, err error) {
	got, err := ask[struct {
		Title  string
		Lines  []string
		Frames map[int]int // from a line to the ref of the iframe on it
	}](c, f, "outline", &args{Most: MaxOutlineLines})
	for i, line := range got.Lines {
		if lines = append(lines, indent+line); got.Frames[i] == 0 {
			continue
		}
		if inner := c.inside(f, got.Frames[i]); inner != nil {
			depth := len(line) - len(strings.TrimLeft(line, " "))
			_, more, _ := c.outline(inner, indent+line[:depth]+" ") // a frame that is loading shows as empty
			lines = append(lines, more...)
		}
	}
	return got.Title, lines, err
}

// changes returns the lines that went and came.
func changes(before, after []string) (diff []string) {
	only := func(sign string, in, notIn []string) {
		spare := map[string]int{}
		for _, line := range notIn {
			spare[line]++
		}
		for _, line := range in {
			if spare[line]--; spare[line] < 0 {
				diff = append(diff, sign+strings.TrimLeft(line, " "))
			}
		}
	}
	only("- ", before, after)
	only("+ ", after, before)
	return diff
}

// split cuts an outline into parts of at most size bytes, between lines where it can.
func split(outline string, size int) (parts []string) {
	for len(outline) > size {
		head := text.Head(outline, size)
		if end := strings.LastIndexByte(head, '\n'); end > 0 {
			head = head[:end]
		} else if head == "" {
			break
		}
		parts, outline = append(parts, head), strings.TrimPrefix(outline[len(head):], "\n")
	}
	return append(parts, outline)
}

// report describes the active tab, with the changes to its outline if they say it in less.
func (c *call) report(whole bool, part int32) (*v1.BrowserPage, error) {
	page := &v1.BrowserPage{SessionId: c.id.Proto(), Part: part}
	var lines []string
	var t *tab
	read := func(c *call) error {
		if t = c.tab; locked(c.session, func() bool { return t.dialog != "" }) {
			return nil
		}
		return c.retry(func() (_ string, err error) {
			document, first := locked(c.session, func() int { return t.documents }), c.nextRef
			if page.Title, lines, err = c.outline(c.topFrame(), ""); err != nil {
				return "", err
			}
			before := t.shown
			if t.shown = lines; document != t.shownDoc {
				t.shownDoc, t.spans = document, slices.DeleteFunc(t.spans, func(s span) bool { return s.end <= first && len(t.spans) > MaxOutlineLines })
			} else if diff := changes(before, lines); !whole && len(diff) < len(lines) && len(strings.Join(diff, "\n")) <= int(c.budget.MaxObserveBytes) {
				lines, page.ChangesOnly = diff, true
			}
			return "", nil
		})
	}
	err := errMovedOn
	for errors.Is(err, errMovedOn) {
		err = c.step(plan{despiteDialog: true}, read)
	}
	if err != nil {
		return nil, err
	}
	parts := split(c.secrets.String(strings.Join(lines, "\n")), int(c.budget.MaxObserveBytes))
	if part < 1 || int(part) > len(parts) {
		return nil, fault.Invalid("there is no part %d: the outline has %d", part, len(parts))
	}
	page.Outline, page.Parts, page.Title = parts[part-1], int32(len(parts)), c.clean(page.Title)
	c.update(func() { c.tell(t, page) })
	return page, nil
}

// tell moves what has happened since the last result into page. The caller holds mu.
func (s *session) tell(t *tab, page *v1.BrowserPage) {
	if t.failure != nil {
		s.note(t.failure.Error())
	} else if t.status >= 400 {
		s.note(fmt.Sprintf("The server answered with status %d.", t.status))
	}
	for _, d := range s.downloads {
		if d.running() {
			s.note(fmt.Sprintf("Download %d is still arriving; observe again later.", d.Number))
		} else if !d.told {
			page.Downloads, d.told = append(page.Downloads, &v1.BrowserDownload{Number: d.Number, Name: d.Name, Url: d.Url, SizeBytes: d.SizeBytes, Done: d.Done, Error: d.Error}), true
		}
	}
	page.Tab, page.Url, page.Dialog, page.Notes = t.number, s.address(t), t.dialog, s.notes
	t.title, t.failure, t.status, s.notes = page.Title, nil, 0, nil
}

func (s *Service) Observe(ctx context.Context, req *v1.ObserveRequest) (*v1.ObserveResponse, error) {
	res := new(v1.ObserveResponse)
	return res, s.with(ctx, req.SessionId, func(c *call) (err error) {
		res.Page, err = c.report(true, max(req.Part, 1))
		return err
	})
}

// look runs a reading of the active tab, which counts as no action.
func (s *Service) look(ctx context.Context, id *v1.CanonicalId, read func(*call) error) error {
	err := s.with(ctx, id, func(c *call) error { return c.step(plan{}, read) })
	if errors.Is(err, errMovedOn) {
		return fault.State("a dialog opened, or the tab closed; observe the page")
	}
	return err
}

func (s *Service) Screenshot(ctx context.Context, req *v1.ScreenshotRequest) (*v1.ScreenshotResponse, error) {
	capture := proto.PageCaptureScreenshot{Format: proto.PageCaptureScreenshotFormatPng, CaptureBeyondViewport: req.FullPage}
	if req.Jpeg {
		capture.Format, capture.Quality = proto.PageCaptureScreenshotFormatJpeg, new(70)
	}
	res := &v1.ScreenshotResponse{MediaType: "image/" + string(capture.Format)}
	return res, s.look(ctx, req.SessionId, func(c *call) error {
		c.browser.Post(c.tab.session, proto.PageBringToFront{})
		return c.retry(func() (string, error) {
			shot, err := capture.Call(c.top())
			if err != nil {
				return "", err
			}
			if most := c.budget.MaxScreenshotBytes; len(shot.Data) > int(most) {
				return "", over(fmt.Sprintf("the screenshot has %d bytes", len(shot.Data)), "max_screenshot_bytes", most, "try a JPEG of only what is in view")
			}
			res.Image = shot.Data
			return "", nil
		})
	})
}

func (s *Service) ExportPdf(ctx context.Context, req *v1.ExportPdfRequest) (*v1.ExportPdfResponse, error) {
	res := new(v1.ExportPdfResponse)
	return res, s.look(ctx, req.SessionId, func(c *call) error {
		printed, err := proto.PagePrintToPDF{PrintBackground: true}.Call(c.top())
		if err != nil {
			return err
		}
		if most := c.budget.MaxDownloadBytes; len(printed.Data) > int(most) {
			return over("the PDF is too large", "max_download_bytes", most, "print a shorter page")
		}
		res.Pdf = printed.Data
		return nil
	})
}

package browser

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/go-rod/rod/lib/proto"

	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/tool/browser/chromium"
)

// event holds the fields that are read of any event. rod's own types would
// fail to decode a whole event for one field that a newer browser has changed.
type event struct {
	chromium.Event `json:"-"`

	SessionID  proto.TargetSessionID
	TargetInfo struct{ TargetID, Type, URL, BrowserContextID string }
	FrameID    proto.PageFrameID
	Frame      struct {
		ID                               proto.PageFrameID
		URL, URLFragment, UnreachableURL string
	}
	URL, Type, Message, Reason, Disposition string

	RequestID, ErrorText string
	Canceled             bool
	Request              struct {
		URL, Method string
		Headers     map[string]string
	}
	Response, RedirectResponse struct{ Status int32 }
	Args                       []remoteValue
	ExceptionDetails           struct {
		Text      string
		Exception remoteValue
	}

	GUID, SuggestedFilename, State string
	ReceivedBytes, TotalBytes      float64
}

// dispatch offers an event to each session in the browser that it came from.
func (s *Service) dispatch(b *chromium.Browser, raw chromium.Event) {
	if strings.HasSuffix(raw.Method, "ExtraInfo") || raw.Method == "Network.dataReceived" {
		return
	}
	e := &event{Event: raw}
	_ = json.Unmarshal(raw.Params, e) // a field of another type is left empty
	for _, one := range s.all() {
		one.update(func() {
			if one.browser == b {
				one.handle(e)
				close(one.changed)
				one.changed = make(chan struct{})
			}
		})
	}
	if e.Method == "Target.attachedToTarget" {
		go func() {
			if kind := e.TargetInfo.Type; kind == "page" || kind == "iframe" {
				b.Post(e.SessionID, proto.PageEnable{}, proto.RuntimeEnable{}, proto.NetworkEnable{MaxTotalBufferSize: new(1), MaxResourceBufferSize: new(1)},
					chromium.AutoAttach(), proto.EmulationSetFocusEmulationEnabled{Enabled: true}, proto.PageSetInterceptFileChooserDialog{Enabled: true})
			}
			b.Post(e.SessionID, proto.RuntimeRunIfWaitingForDebugger{})
			for _, one := range s.all() {
				one.markReady(e.SessionID)
			}
		}()
	}
}

func (s *session) markReady(id proto.TargetSessionID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.targets[id]; t != nil && t.session == id {
		t.ready = true
		close(s.changed)
		s.changed = make(chan struct{})
	}
}

// handle and all that it calls run under mu.
func (s *session) handle(e *event) {
	switch t := s.targets[e.Session]; {
	case e.Method == "Target.attachedToTarget":
		s.attached(t, e)
	case e.Method == "Target.detachedFromTarget":
		s.detached(e.SessionID)
	case strings.HasPrefix(e.Method, "Browser.download"):
		s.onDownload(e)
	case t == nil:
	case strings.HasPrefix(e.Method, "Network."):
		s.onNetwork(t, e)
	case strings.HasPrefix(e.Method, "Runtime."):
		s.onConsole(e)
	default:
		s.onPage(t, e)
	}
}

func (s *session) attached(parent *tab, e *event) {
	info := e.TargetInfo
	id := proto.PageFrameID(info.TargetID) // a target and its top frame share an id
	switch {
	case info.Type == "iframe" && parent != nil:
		s.targets[e.SessionID], parent.remote[id] = parent, e.SessionID
	case info.Type != "page" || s.profile == "" && info.BrowserContextID != string(s.context):
	case len(s.tabs) >= int(s.budget.MaxTabs):
		s.note(s.tooManyTabs("a pop-up was closed").Error())
		go s.browser.Post("", proto.TargetCloseTarget{TargetID: proto.TargetTargetID(id)})
	default:
		s.lastTab++
		t := &tab{number: s.lastTab, id: id, session: e.SessionID, url: "about:blank", remote: map[proto.PageFrameID]proto.TargetSessionID{}}
		s.tabs, s.targets[e.SessionID], s.frames[id] = append(s.tabs, t), t, true
	}
}

func (s *session) detached(id proto.TargetSessionID) {
	t := s.targets[id]
	if delete(s.targets, id); t == nil {
		return
	}
	for frame, session := range t.remote {
		if session == id {
			delete(t.remote, frame)
		}
	}
	if t.session != id {
		return
	}
	s.tabs = slices.DeleteFunc(s.tabs, func(other *tab) bool { return other == t })
	if t.closed = true; s.active == t {
		s.note(fmt.Sprintf("Tab %d has closed.", t.number))
		if s.active = nil; len(s.tabs) > 0 {
			s.active = s.tabs[len(s.tabs)-1]
		}
	}
	t.stop(errMovedOn)
}

func (s *session) onPage(t *tab, e *event) {
	top := e.FrameID == t.id
	switch e.Method {
	case "Page.frameAttached":
		s.frames[e.FrameID] = true
	case "Page.frameDetached":
		if e.Reason == "remove" {
			delete(s.frames, e.FrameID)
		}
	case "Page.frameRequestedNavigation":
		t.leaving = t.leaving || top && e.Disposition == "currentTab"
	case "Page.windowOpen":
		t.popUps++
	case "Page.frameStartedLoading":
		if top {
			t.leaving, t.loading, t.parsed = false, true, false
		}
	case "Page.domContentEventFired":
		t.parsed = t.parsed || e.Session == t.session
	case "Page.frameStoppedLoading":
		t.loading = t.loading && !top
	case "Page.frameNavigated":
		if e.Frame.ID == t.id {
			t.documents++
			if t.url = e.Frame.URL + e.Frame.URLFragment; e.Frame.UnreachableURL != "" {
				t.url = e.Frame.UnreachableURL
			}
		}
	case "Page.navigatedWithinDocument":
		if top {
			t.url, t.leaving = e.URL, false
		}
	case "Page.fileChooserOpened":
		s.note("The page asks for a file; upload one to that element.")
	case "Page.javascriptDialogOpening":
		if e.Type == "beforeunload" {
			go s.browser.Post(e.Session, proto.PageHandleJavaScriptDialog{Accept: true})
			return
		}
		t.dialog = e.Type + ": " + s.clean(e.Message)
		if s.interrupt != nil { // a dialog also stops the tabs that share its process
			s.active = t
			s.interrupt(errMovedOn)
		}
	case "Page.javascriptDialogClosed":
		t.dialog = ""
	case "Inspector.targetCrashed":
		if e.Session == t.session {
			t.stop(fault.State("the page crashed, and its tab was closed; navigate again"))
			s.detached(e.Session)
			go s.browser.Post("", proto.TargetCloseTarget{TargetID: proto.TargetTargetID(t.id)})
		}
	}
}

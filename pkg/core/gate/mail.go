package gate

import (
	"cmp"
	"slices"
	"sync"

	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/tool"
)

const (
	// maxNotes bounds what waits for one session, and what one command has to say.
	maxNotes = 20
	// maxMailboxes bounds the sessions that have something waiting. One that never runs again would keep it for ever.
	maxMailboxes = 1024
)

// mail holds what commands' connections have to tell each session, until its next result.
type mail struct {
	mu    sync.Mutex // guards boxes
	boxes map[ids.ID]*mailbox
}

type mailbox struct {
	notes []string
	link  string
	// yes is what the user allowed in the run yesIn, when the command that asked had ended.
	yes   string
	yesIn ids.ID
}

// box returns a session's mailbox. The caller holds mu.
func (m *mail) box(session ids.ID) *mailbox {
	if m.boxes[session] == nil {
		if m.boxes == nil || len(m.boxes) >= maxMailboxes {
			m.boxes = map[ids.ID]*mailbox{}
		}
		m.boxes[session] = new(mailbox)
	}
	return m.boxes[session]
}

// post leaves a note for the model, and a link for the user unless that is empty.
func (m *mail) post(session ids.ID, note, link string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	box := m.box(session)
	box.link = cmp.Or(box.link, link)
	if len(box.notes) < maxNotes && !slices.Contains(box.notes, note) {
		box.notes = append(box.notes, note)
	}
}

func (m *mail) keepYes(session, run ids.ID, subject string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	box := m.box(session)
	box.yes = subject
	box.yesIn = run
}

func (m *mail) takeYes(session, run ids.ID, subject string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	box := m.boxes[session]
	if box == nil || box.yes != subject || box.yesIn != run {
		return false
	}
	box.yes = ""
	return true
}

// deliver adds what waits for a session to a call's result.
func (g *Gate) deliver(s *Scope, a *admitted, result *tool.Result) {
	if g.Network == nil {
		return
	}
	m := &g.Network.mail
	m.mu.Lock()
	defer m.mu.Unlock()
	box := m.boxes[s.Env.Session]
	if box == nil {
		return
	}
	a.notes = append(a.notes, box.notes...)
	result.Link = cmp.Or(result.Link, box.link)
	box.notes = nil
	box.link = ""
	if box.yes == "" {
		delete(m.boxes, s.Env.Session)
	}
}

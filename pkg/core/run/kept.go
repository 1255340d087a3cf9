package run

import (
	"cmp"
	"fmt"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/core/agent"
)

// kept is what a request changes for its session's later runs. A zero field changes nothing.
type kept struct {
	model string
	mode  *v1.ApprovalMode
}

func (k kept) apply(s *v1.Session) {
	s.Model, s.ApprovalMode = cmp.Or(k.model, s.Model), *cmp.Or(k.mode, &s.ApprovalMode)
}

// keep settles what the session keeps of a request: its model, and its mode if
// that is stricter than usual. A looser one is for this run alone. A run that
// gets an unusual mode from its session says so, unless its client always shows the mode.
func (pl *placer) keep(req *v1.RunRequest, p *placement, mode v1.ApprovalMode, channel v1.Channel) {
	if req.Model != cmp.Or(p.session.Model, p.agent.Model) {
		p.kept.model = req.Model
	}
	usual := pl.usual(p.agent)
	switch asked := req.ApprovalMode; {
	case asked == v1.ApprovalMode_APPROVAL_MODE_UNSPECIFIED:
		if mode != usual && mode == p.session.ApprovalMode && !showsMode(channel) {
			p.notices = append(p.notices, fmt.Sprintf("this session keeps the approval mode %s; --approval-mode %s ends that", agent.ModeWord(mode), agent.ModeWord(usual)))
		}
	case asked < usual:
		p.kept.mode = &asked
	case asked != p.session.ApprovalMode:
		p.kept.mode = new(v1.ApprovalMode_APPROVAL_MODE_UNSPECIFIED)
	}
}

func showsMode(channel v1.Channel) bool {
	return channel == v1.Channel_CHANNEL_TUI || channel == v1.Channel_CHANNEL_ACP || channel == v1.Channel_CHANNEL_CONSOLE
}

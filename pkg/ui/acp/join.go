package acp

import (
	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/client"
)

// abortJoined stops the runs that the editor is watching without having prompted.
func (s *session) abortJoined() {
	var joined []*v1.CanonicalId
	s.state.Lock()
	for id, v := range s.views {
		if v.prompts {
			joined = append(joined, &v1.CanonicalId{Ulid: id})
		}
	}
	s.state.Unlock()
	for _, run := range joined {
		if err := s.abort(run); err != nil {
			s.note("The run could not be stopped: " + client.Message(err))
		}
	}
}

// join shows, in the background, a run that no prompt of this editor's started.
func (s *session) join(run *v1.CanonicalId) {
	if run == nil {
		return
	}
	if v, free := s.claim(run, true); free {
		go func() {
			defer s.release(run, v)
			if last, err := v.follow(s.open, run); err != nil && s.open.Err() == nil {
				s.note(client.Message(err))
			} else if last.GetMessage() != "" {
				s.note(last.Message)
			}
		}()
	}
}

// claim returns a run's view, which goes on from where it was left, and whether nobody else has it.
func (s *session) claim(run *v1.CanonicalId, prompts bool) (*view, bool) {
	s.state.Lock()
	defer s.state.Unlock()
	v := s.views[run.GetUlid()]
	if v == nil {
		v = newView(s, prompts)
		s.views[run.GetUlid()] = v
	}
	free := !v.claimed
	v.claimed = true
	return v, free
}

func (s *session) release(run *v1.CanonicalId, v *view) {
	s.state.Lock()
	defer s.state.Unlock()
	if v.claimed = false; client.Ended(v.status.GetState()) {
		delete(s.views, run.GetUlid())
	}
}

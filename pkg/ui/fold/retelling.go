package fold

import "strings"

// Retelling follows one kind of text across the attempts at a message, for a
// client that cannot take text back. What a new attempt repeats is not shown
// twice. The zero value is at the start of a message.
type Retelling struct {
	attempt []byte // this attempt so far
	ahead   string // what the reader has seen beyond that
}

// Discard begins a new attempt.
func (r *Retelling) Discard() {
	r.ahead = string(r.attempt) + r.ahead
	r.attempt = nil
}

// Next returns what to show for a piece. Once the attempt departs from what the
// reader has seen, that is the whole attempt, and afresh says to set it apart.
func (r *Retelling) Next(piece string) (news string, afresh bool) {
	r.attempt = append(r.attempt, piece...)
	if rest, repeated := strings.CutPrefix(r.ahead, piece); repeated {
		r.ahead = rest
		return "", false
	}
	news, continues := strings.CutPrefix(piece, r.ahead)
	r.ahead = ""
	if !continues {
		return string(r.attempt), true
	}
	return news, false
}

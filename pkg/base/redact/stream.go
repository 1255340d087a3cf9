package redact

import "unicode/utf8"

// Stream masks text that arrives in pieces. What Push and Flush return adds up
// to what String gives for the whole. It is for one goroutine at a time.
type Stream struct {
	r *Redactor
	// held is a little of what has been dealt with, then from at what has not.
	held string
	at   int
	// covered is where the last placeholder's secret ends in held.
	covered int
}

// Stream starts a stream.
func (r *Redactor) Stream() *Stream { return &Stream{r: r} }

// Push takes the next piece, and returns all that is safe to show. It keeps
// back only an unfinished character, or an end that may yet become a secret.
func (s *Stream) Push(chunk string) string {
	text := s.held + chunk
	masks, stop := s.r.current().scan(text[:max(wholeCharacters(text), s.at)], s.at, s.covered, false)
	for stop > s.at && stop < len(text) && !utf8.RuneStart(text[stop]) && (len(masks) == 0 || stop > masks[len(masks)-1].start+1) {
		stop-- // a binary value may start within a character
	}
	out := render(text, max(s.at, s.covered), stop, masks)
	if len(masks) > 0 {
		s.covered = masks[len(masks)-1].end
	}
	drop := max(stop-lookBehind, 0)
	s.held, s.at, s.covered = text[drop:], stop-drop, max(s.covered-drop, 0)
	return out
}

// Flush ends the text and returns the rest. The stream can then start anew.
func (s *Stream) Flush() string {
	masks, stop := s.r.current().scan(s.held, s.at, s.covered, true)
	out := render(s.held, max(s.at, s.covered), stop, masks)
	*s = Stream{r: s.r}
	return out
}

// wholeCharacters returns the length of text less an unfinished last character.
func wholeCharacters(text string) int {
	for i := len(text) - 1; i >= 0 && i > len(text)-utf8.UTFMax; i-- {
		if utf8.RuneStart(text[i]) && !utf8.FullRuneInString(text[i:]) {
			return i
		}
	}
	return len(text)
}

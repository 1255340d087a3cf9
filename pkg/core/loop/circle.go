package loop

import (
	"crypto/sha256"
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/core/history"
)

// longestCircle is the most steps in a round that is seen to repeat.
const longestCircle = 3

// A circle notices a model that makes the same calls and gets the same results,
// round after round.
type circle struct {
	// steps are digests of the latest calls with their results.
	steps [][sha256.Size]byte
}

func (c *circle) add(calls []*history.Call, events []*v1.JournalEvent, repeats int) {
	var step []string
	for _, call := range calls {
		step = append(step, call.Tool+" "+call.Input)
	}
	for _, e := range events {
		step = append(step, e.Event.GetToolResult().GetText())
	}
	slices.Sort(step) // calls that ran side by side end in any order
	digest := sha256.Sum256([]byte(strings.Join(slices.Compact(step), "\x00")))
	recent := c.steps[max(0, len(c.steps)-longestCircle*repeats):]
	c.steps = append(recent, digest)
}

// closed reports whether the latest steps are one round, made this many times.
func (c *circle) closed(repeats int) bool {
	for round := 1; round <= longestCircle; round++ {
		from := len(c.steps) - round*repeats
		if from >= 0 && slices.Equal(c.steps[from:len(c.steps)-round], c.steps[from+round:]) {
			return true
		}
	}
	return false
}

func (c *circle) forget() { c.steps = nil }

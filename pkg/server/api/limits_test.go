package api

import (
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
)

func TestAPollWaitsNoLongerThanItsLimit(t *testing.T) {
	for asked, want := range map[time.Duration]time.Duration{0: 0, MaxPollWait: MaxPollWait, MaxPollWait + 1: MaxPollWait} {
		if got := pollWait(durationpb.New(asked)); got != want {
			t.Errorf("asking for %v gives %v", asked, got)
		}
	}
}

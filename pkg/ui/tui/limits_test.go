package tui

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/gdamore/tcell/v2"

	pt "github.com/palyra/palyra/pkg/dev/palyratest"
)

func TestThePaletteOffersOnlySoManyFiles(t *testing.T) {
	dir := t.TempDir()
	pt.ManyFiles(t, dir, MaxCompletedFiles+1)
	if got := len(listFiles(t.Context(), dir, MaxCompletedFiles)); got != MaxCompletedFiles {
		t.Errorf("it offers %d", got)
	}
}

// Pitfall 22.
func TestAFloodOfEventsIsDrawnAtACappedRate(t *testing.T) {
	const events = 1000
	synctest.Test(t, func(t *testing.T) {
		s, frames, began := newStill(t, 40, 10), 0, time.Now()
		s.loop.SetAfterDrawFunc(func(tcell.Screen) { frames++ })
		go s.pump()
		go func() {
			for range events {
				s.post(func() { s.tell(piece("m", 1, "word ")) })
				time.Sleep(time.Millisecond)
			}
			s.post(func() { s.tell(piece("m", 1, "the end")) })
			time.Sleep(2 * frameGap)
			s.post(func() { holds(t, textOf(s.Screen), "end"); s.quit() })
		}()
		if err := s.loop.Run(); err != nil || frames > int(time.Since(began)/frameGap)+3 || frames > events/10 {
			t.Errorf("%d events in %v took %d frames, %v", events, time.Since(began), frames, err)
		}
	})
}

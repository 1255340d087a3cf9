//go:build unix

package workspace

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/palyra/palyra/pkg/fspath"
)

func (w *world) refuses(want string) {
	w.Helper()
	_, err := w.Track(w.Context(), w.call())
	for _, err := range []error{err, w.Covers([]string{w.root})} {
		if !errors.Is(err, ErrNotCovered) || !strings.Contains(err.Error(), want) {
			w.Errorf("got %v, want a refusal that names %s", err, want)
		}
	}
}

// Pitfall 10.
func TestWhatWouldFillTheDiskIsRefused(t *testing.T) {
	w := newWorld(t, "head -c 100000 /dev/urandom >a; touch b")
	if home, err := os.UserHomeDir(); err == nil && w.Covers([]string{fspath.Resolve(home)}) == nil || w.Covers([]string{"/"}) == nil {
		t.Error("the home or root folder is covered")
	}
	w.settings.Quota.Bytes = 100000
	w.refuses("checkpoints.quota")
	w.settings.Quota.Bytes, w.maxEntries = 0, 1
	w.refuses("MaxEntries")
	w.settings.MinFreeSpace.Bytes = 1 << 61
	w.refuses("checkpoints.min_free_space")
	if _, err := w.Track(t.Context(), w.call("a")); !errors.Is(err, ErrNotCovered) {
		t.Errorf("a write with no room gave %v", err)
	}
	w.settings.Enabled = new(false)
	w.refuses("checkpoints.enabled")
	w.equal(fmt.Sprint(w.blobFiles()), "[]")
}

// Pitfall 10.
func TestQuotaDropsTheOldestFirst(t *testing.T) {
	w := newWorld(t, ":")
	w.settings.Quota.Bytes = 100000
	first := w.turn()
	last := first
	for range 10 {
		w.agent("head -c 20000 /dev/urandom >f; cp f copy")
		if u, err := w.Usage(t.Context()); err != nil || u.Bytes > u.Quota || u.Blobs != len(w.blobFiles()) {
			t.Fatalf("usage is %+v, %v", u, err)
		}
		last = w.turn()
	}
	before := w.picture()
	w.agent("rm f copy")
	w.undoes(last, "recreate copy, recreate f")
	w.equal(w.picture(), before)
	if _, err := w.Plan(t.Context(), w.session, first, true); !errors.Is(err, ErrExpired) {
		t.Errorf("the first checkpoint gave %v", err)
	}
}

// Pitfall 10.
func TestLeftoversAreClearedAndOwnFilesNeverCaptured(t *testing.T) {
	w := newWorld(t, "mkdir home; echo a >f")
	w.cfg.Exclude = []string{w.root + "/home"}
	w.crash()
	w.equal(w.agent("echo b >home/db"), "")
	blob := w.blobFiles()[0]
	must(t, os.WriteFile(blob+".partial", nil, 0o600))
	w.crash()
	must(t, w.Recover(t.Context()))
	w.equal(strings.Join(w.blobFiles(), " "), blob)
}

func TestDeleteSessionRemovesWhatOnlyItNeeded(t *testing.T) {
	w := newWorld(t, "echo plain-canary >f")
	other := w.other()
	cp := other.turn()
	other.agent("rm f")
	w.turn()
	w.agent("echo private >g")
	w.agent("rm g")
	for _, file := range w.blobFiles() {
		if data, _ := os.ReadFile(file); bytes.Contains(data, []byte("canary")) {
			t.Errorf("%s is not encrypted", file)
		}
	}
	must(t, w.DeleteSession(t.Context(), w.session))
	w.equal(fmt.Sprint(len(w.blobFiles())), "1")
	other.undoes(cp, "recreate f")
	other.agent(":")
	must(t, w.DeleteSession(t.Context(), other.session))
	if u, err := w.Usage(t.Context()); err != nil || u != (Usage{Quota: DefaultQuota}) || len(w.blobFiles()) > 0 {
		t.Errorf("usage is %+v, %v", u, err)
	}
}

func TestDiffsStopAtTheirLimit(t *testing.T) {
	w := newWorld(t, ":")
	const size, files = 60000, MaxDiffTotal/60000 + 2
	tracking := w.track()
	for i := range files {
		must(t, os.WriteFile(filepath.Join(w.root, strconv.Itoa(i)), bytes.Repeat([]byte("x"), size), 0o644))
	}
	w.finish(tracking)
	changes, err := w.Changes(t.Context(), w.session, "")
	if err != nil || len(changes) != files || changes[files-2].Unified == "" || changes[files-1].Unified != "" {
		t.Errorf("got %d changes, %v", len(changes), err)
	}
}

// Pitfall 21.
func TestIdleWorkspaceIsUnloadedAndComesBack(t *testing.T) {
	w := newWorld(t, "echo 0 >f")
	running := w.track()
	w.tend(time.Now().Add(2 * idleTime))
	w.equal(fmt.Sprint(len(w.loaded())), "1")
	w.finish(running)
	w.tend(time.Now().Add(2 * idleTime))
	w.equal(fmt.Sprint(len(w.loaded())), "0")
	w.sh("echo user >f")
	cp := w.turn()
	w.agent("rm f")
	w.undoes(cp, "recreate f")
	w.equal(w.read("f"), "user\n")
}

func TestOverflowOfTheWatcherLosesNothing(t *testing.T) {
	limit, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	events, _ := strconv.Atoi(strings.TrimSpace(string(limit)))
	if runtime.GOOS != "linux" || err != nil || events > 1<<17 {
		t.Skip("needs inotify with a queue that is quick to fill")
	}
	w := newWorld(t, "touch 0 1")
	tracking := w.track()
	for i := range events + 1 {
		must(t, os.Chmod(filepath.Join(w.root, strconv.Itoa(i%2)), 0o644))
	}
	w.sh("touch late")
	w.equal(w.finish(tracking), "created late")
}

func TestSessionsAtOnceEachUndoTheirOwn(t *testing.T) {
	w := newWorld(t, ":")
	long := w.track()
	var wg sync.WaitGroup
	for i := range 6 {
		wg.Go(func() {
			s, name := w.other(), strconv.Itoa(i)
			cp := s.turn()
			s.equal(s.agent("echo $$ >"+name, name), "created "+name)
			s.undoes(cp, "delete "+name)
			must(t, s.DeleteSession(t.Context(), s.session))
		})
	}
	wg.Wait()
	w.equal(w.finish(long)+w.picture(), "")
}

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/tool/browser/browsertest"
)

// childrenOf returns a process's descendants, each before its own.
func childrenOf(pid int) (all []int) {
	lists, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/task/*/children")
	for _, list := range lists {
		data, _ := os.ReadFile(list)
		for word := range strings.FieldsSeq(string(data)) {
			child := must(strconv.Atoi(word))
			all = append(append(all, child), childrenOf(child)...)
		}
	}
	return all
}

func isChromium(pid int) bool {
	line, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline")
	return strings.Contains(string(line), "--remote-debugging-pipe")
}

func stillRuns(pid int) bool {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

// Pitfall 20.
func TestKillingOrHangingAnyPartLeavesNoBrowserBehind(t *testing.T) {
	pt.Slow(t, "it waits out a browser that hangs")
	needChromium(t)
	h, site := pt.New(t), browsertest.New(t, nil)
	open := func(session ...string) string {
		page := pt.Get[v1.BrowserPage](h, slices.Concat([]string{"browser", "open", "--allow-private"}, session, []string{site.URL})...)
		contains(t, "the page", page.Outline, "Log in")
		return page.SessionId.Ulid
	}
	id := open()
	for _, c := range []struct {
		victim, says string
		signal       syscall.Signal
	}{
		{"chromium", "the browser stopped", syscall.SIGKILL}, {"browserd", "browserd stopped", syscall.SIGKILL}, {"daemon", "daemon", syscall.SIGKILL},
		{"chromium", "the browser stopped", syscall.SIGSTOP}, {"browserd", "hung", syscall.SIGSTOP},
	} {
		browserd := int(must(h.Client().Browser().Health(t.Context(), new(v1.BrowserServiceHealthRequest))).Pid)
		action := h.Start("browser", "open", id, site.URL+"/hang")
		pt.Eventually(t, "the action", func() bool { return len(site.Hanging) > 0 })
		<-site.Hanging
		doomed := childrenOf(browserd)
		chromium := doomed[slices.IndexFunc(doomed, isChromium)]
		if c.signal == syscall.SIGSTOP {
			h.Configure("[browser]\nhang_timeout = '2s'")
		}
		must(0, syscall.Kill(map[string]int{"chromium": chromium, "browserd": browserd, "daemon": h.PID()}[c.victim], c.signal))
		if r := action.Finish(); r.Code == 0 || !strings.Contains(r.Stderr, c.says) {
			t.Errorf("with %s %v, the action ended with %v", c.victim, c.signal, r)
		}
		h.Configure("")
		session := []string{id} // it outlives only Chromium
		if c.victim != "chromium" {
			doomed, session = append(doomed, browserd), nil
		}
		pt.Eventually(t, "the old processes to end", func() bool { return !slices.ContainsFunc(doomed, stillRuns) })
		id = open(session...)
	}
}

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
	"github.com/palyra/palyra/pkg/browser/browsertest"
	pt "github.com/palyra/palyra/pkg/palyratest"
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

func stillRuns(pid int) bool {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

// Pitfall 20.
func TestKillingOrHangingAnyPartLeavesNoBrowserBehind(t *testing.T) {
	needChromium(t)
	for _, c := range []struct {
		victim, says string
		signal       syscall.Signal
	}{
		{"chromium", "the browser stopped", syscall.SIGKILL}, {"browserd", "browserd stopped", syscall.SIGKILL}, {"daemon", "daemon", syscall.SIGKILL},
		{"chromium", "the browser stopped", syscall.SIGSTOP}, {"browserd", "hung", syscall.SIGSTOP},
	} {
		t.Run(c.victim+" "+c.signal.String(), func(t *testing.T) {
			t.Parallel()
			h, site := pt.New(t), browsertest.New(t, nil)
			id := pt.Get[v1.BrowserPage](h, "browser", "open", "--allow-private", site.URL).SessionId
			browserd := int(must(h.Client().Browser().Health(t.Context(), new(v1.BrowserServiceHealthRequest))).Pid)
			action := h.Start("browser", "open", id.Ulid, site.URL+"/hang")
			if c.signal == syscall.SIGSTOP {
				h.Configure("[browser]\nhang_timeout = '1s'")
			}
			<-site.Hanging
			doomed := childrenOf(browserd)
			must(0, syscall.Kill(map[string]int{"chromium": doomed[0], "browserd": browserd, "daemon": h.PID()}[c.victim], c.signal))
			if r := action.Finish(); r.Code == 0 || !strings.Contains(r.Stderr, c.says) {
				t.Errorf("the action ended with %v", r)
			}
			h.Configure("")
			again := []string{"browser", "open", "--allow-private", id.Ulid, site.URL}
			if c.victim != "chromium" {
				doomed, again = append(doomed, browserd), slices.Delete(again, 3, 4)
			}
			pt.Eventually(t, "the old processes to end", func() bool { return !slices.ContainsFunc(doomed, stillRuns) })
			contains(t, "the next call", h.OK(again...), "Log in")
		})
	}
}

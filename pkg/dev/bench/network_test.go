package bench

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

// Both installs start with an empty cache. The sandboxed one also pays for the run, and for undo.
func BenchmarkInstallOf200PackagesWithin120PercentOfDirect(b *testing.B) {
	pt.Program(b, "npm")
	h, _ := pt.WithModel(b, func(r modeltest.Request) modeltest.Turn {
		if r.Step == 0 {
			return pt.Shell(r.LastUserText)
		}
		return pt.Say(r.Results[0].Text)
	})
	h.Configure(`policy.allow = [{ tool = "shell", host = "@registries" }]`)
	internet := h.Internet()
	install := `cd $(mktemp -d -p .) && echo {} >package.json && npm install --no-audit --no-update-notifier --cache $(mktemp -d)`
	for i := range 200 {
		internet.Npm("registry.npmjs.org", fmt.Sprint("p", i), "")
		install += fmt.Sprint(" p", i)
	}
	check := func(out string) {
		if !strings.Contains(out, "added 200 packages") {
			b.Fatal(out)
		}
	}
	h.OK("agent", "run", "true") // starts the daemon
	var direct, proxied []time.Duration
	for b.Loop() {
		cmd := exec.Command("bash", "-c", install)
		cmd.Dir = b.TempDir()
		cmd.Env = h.Env
		direct = append(direct, timed(func() {
			out, _ := cmd.CombinedOutput()
			check(string(out))
		}))
		proxied = append(proxied, timed(func() { check(h.OK("agent", "run", install)) }))
	}
	b.ReportMetric(median(direct), "direct-ms")
	b.ReportMetric(median(proxied)/median(direct), "times-direct")
	b.ReportMetric(0, "ns/op")
}

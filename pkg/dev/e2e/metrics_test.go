package e2e

import (
	"io"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

func (w web) getMetrics(headers ...string) (status int, body string) {
	r := must(http.NewRequestWithContext(w.t.Context(), http.MethodGet, w.url+"/metrics", nil))
	for i := 0; i < len(headers); i += 2 {
		if r.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			r.Host = headers[i+1]
		}
	}
	response, err := w.Do(r)
	if err != nil {
		w.t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

// metric returns the value of a series, written as the scrape has it, or -1.
func (w web) metric(series string) float64 {
	_, body := w.getMetrics()
	for line := range strings.Lines(body) {
		if value, ok := strings.CutPrefix(line, series+" "); ok {
			return must(strconv.ParseFloat(strings.TrimSpace(value), 64))
		}
	}
	return -1
}

func TestMetricsCountWhatHappenedAndNeedAToken(t *testing.T) {
	t.Parallel()
	used := &modeltest.Usage{Input: 1000, CacheRead: 400, Output: 100}
	turns := []modeltest.Turn{{Status: http.StatusBadGateway}, pt.Shell("true"), pt.Shell("false"), pt.Call("made_up"), pt.Say("done"), pt.Shell("touch a")}
	for i := range turns {
		turns[i].Usage = used
	}
	h, _ := pt.WithModel(t, modeltest.Sequence(turns...))
	h.Configure("[providers.openai]\nretry_delay = '1ms'\n[models.'openai/scripted']\ninput_usd_per_million = 250\noutput_usd_per_million = 2500")
	h.OK(in("a", "--approval-mode", "allow", "go")...)
	h.OK("sessions", "branch", "a") // its copied events count for nothing
	asks(t, h, "b", "--approval-mode", "ask", "go")
	h.OK(in("b", "--detach", "queued")...)
	h.Fails(1, "no session", "sessions", "show", "missing")
	w := webOf(t, h)
	w.expect(http.StatusUnauthorized, "token", "GatewayService/GetHealth", "{}", "Authorization", "Bearer wrong")
	pt.Eventually(t, "the watches to end", func() bool { return w.metric("palyra_watchers") == 0 })
	watch := h.Start("sessions", "watch", "b")
	pt.Eventually(t, "a watcher", func() bool { return w.metric("palyra_watchers") == 1 })
	_ = watch.Process.Kill()
	watch.Finish()

	const model, gateway = `model="openai/scripted"`, `,service="palyra.v1.GatewayService"}`
	_, scrape := w.getMetrics("Authorization", "Bearer "+h.OK("tokens", "create", "prometheus", "--rights", "read"))
	for _, line := range []string{
		`palyra_runs_ended_total{state="done"} 1`, `palyra_runs_ended_total{state="failed"} 0`, `palyra_approvals_pending 1`,
		`palyra_runs_open{state="queued"} 1`, `palyra_runs_open{state="waiting_approval"} 1`, `palyra_runs_open{state="running"} 0`,
		`palyra_model_requests_total{` + model + `,outcome="ok"} 5`, `palyra_model_requests_total{` + model + `,outcome="unavailable"} 1`,
		`palyra_model_retries_total{` + model + `} 1`, `palyra_model_cost_usd_total{` + model + `} 2.5`,
		`palyra_model_tokens_total{` + model + `,type="input"} 5000`, `palyra_model_tokens_total{` + model + `,type="output"} 500`,
		`palyra_model_cached_tokens_total{` + model + `,type="read"} 2000`, `palyra_model_first_token_seconds_count{` + model + `} 1`,
		`palyra_tool_calls_total{outcome="ok",tool="shell"} 1`, `palyra_tool_calls_total{outcome="failed",tool="shell"} 1`,
		`palyra_tool_calls_total{outcome="not_run",tool=""} 1`, `palyra_tool_duration_seconds_count{tool="shell"} 2`,
		`palyra_rpc_requests_total{code="ok",method="StartRun"` + gateway + ` 3`,
		`palyra_rpc_requests_total{code="unauthenticated",method="GetHealth"` + gateway + ` 1`, `palyra_database_commit_failures_total 0`,
	} {
		if !strings.Contains(scrape, "\n"+line+"\n") {
			t.Errorf("the scrape lacks %s", line)
		}
	}
	contains(t, "the scrape", scrape, `{code="not_found",`, `palyra_build_info{goversion="`, `,version="`)
	for _, series := range []string{
		`palyra_database_commit_seconds_count{durability="synced"}`, "palyra_database_size_bytes", "palyra_database_wal_size_bytes",
		"go_goroutines", "go_memstats_heap_inuse_bytes", "process_open_fds", "process_cpu_seconds_total", "process_start_time_seconds",
	} {
		if value := w.metric(series); value <= 0 {
			t.Errorf("%s is %v", series, value)
		}
	}

	for want, headers := range map[string][]string{
		"401 ":                {"Authorization", "Bearer wrong"},
		"403 /metrics needs":  {"Authorization", "Bearer " + h.OK("tokens", "create", "prometheus", "--rights", "relay")},
		"another site":        {"Host", "evil.example"},
		"this origin may not": {"Origin", "https://evil.example"},
	} {
		status, body := w.getMetrics(headers...)
		contains(t, "a refusal", strconv.Itoa(status)+" "+body, want)
		lacks(t, "a refusal", body, "palyra_runs")
	}

	t.Run("promtool", func(t *testing.T) {
		check := exec.CommandContext(t.Context(), pt.Program(t, "promtool"), "check", "metrics")
		check.Stdin = strings.NewReader(scrape)
		if out, err := check.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, out)
		}
	})
}

package e2e

import (
	"io"
	"net/http"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

func TestUsageCountsEverySessionByModelAgentAndRoutine(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		turn := pt.Say("done")
		if strings.HasSuffix(r.LastUserText, "delegate") && r.Step == 0 {
			turn = pt.Call("delegate", "prompt", "count")
		}
		turn.Usage = &modeltest.Usage{Input: 1000, Output: 100}
		return turn
	})
	h.Configure("[models.\"openai/scripted\"]\ninput_usd_per_million = 1\noutput_usd_per_million = 10")
	h.OK("agents", "create", "critic")
	h.OK("agent", "run", "--session-key", "gone", "--agent", "critic", "hello")
	h.OK("sessions", "delete", "gone", "--yes")
	h.OK("agent", "run", "--model", "openai/unpriced", "hello")
	h.OK("cron", "add", "--name", "daily", "--cron", notSoon, "delegate")
	h.OK("cron", "run", "daily")

	res := pt.Get[v1.GetUsageSummaryResponse](h, "usage", "--since", "1d", "--by", "routine")
	if len(res.Rows) != 2 || res.Rows[0].Routine != "daily" || res.Rows[0].Calls != 3 || res.Total.Tokens != 5500 || res.Total.UnpricedCalls != 1 {
		t.Errorf("got %v, want the routine with its sub-task, and the rest", res)
	}
	table := strings.Join(strings.Fields(h.OK("usage", "--by", "agent,model")), " ")
	contains(t, "the table", table, "critic openai/scripted 1 1100 1000 0 100 $0.0020", "openai/unpriced 1 1100 1000 0 100 unknown", "total 5 5500 5000 0 500 over $0.0080")
	if old := pt.Get[v1.GetUsageSummaryResponse](h, "usage", "--until", "1d"); old.Total.Calls != 0 {
		t.Errorf("until yesterday: %v", old)
	}
	h.Fails(2, "day, model, agent, routine", "usage", "--by", "colour")
	h.Fails(2, "such as 12h or 7d", "usage", "--since", "last week")
	h.Fails(2, "ends before it begins", "usage", "--since", "1d", "--until", "2d")
}

func TestAnIDAsAPlainStringIsToldItsForm(t *testing.T) {
	t.Parallel()
	h := pt.New(t)
	token, url := h.OK("daemon", "token"), h.Client().URL()
	for method, body := range map[string]string{
		"GatewayService/GetRun":     `{"runId": "01J0"}`,
		"CronService/CreateRoutine": `{"routine": {"token_id": "01J0"}}`,
	} {
		req := must(http.NewRequestWithContext(t.Context(), http.MethodPost, url+"/palyra.v1."+method, strings.NewReader(body)))
		req.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
		res := must(http.DefaultClient.Do(req)) //nolint:bodyclose // it is closed below
		contains(t, method, string(must(io.ReadAll(res.Body))), "invalid_argument", ` as {\"ulid\": \"01J0\"}`)
		res.Body.Close()
	}
}

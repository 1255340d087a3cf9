package budget

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/store"
)

func TestUsageIsSplitByTheCallersDaysAndKeepsUnknownPricesApart(t *testing.T) {
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	noon := time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)
	pay := func(after time.Duration, principal, model string, cost *float64) {
		err := db.Write(t.Context(), store.Lazy, func(tx *store.Tx) error {
			return recordMinute(tx, noon.Add(after), Payer{Principal: principal, Model: model}, &v1.Usage{InputTokens: 9, OutputTokens: 1, CostUsd: cost})
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	pay(0, "owner", "a", new(1.0))
	pay(time.Second, "owner", "a", new(2.0))
	pay(4*time.Hour, "owner", "b", nil) // the next day, in Tokyo
	pay(24*time.Hour, "ci", "a", new(8.0))

	day, model := v1.UsageGroup_USAGE_GROUP_DAY, v1.UsageGroup_USAGE_GROUP_MODEL
	for _, c := range []struct {
		caller access.Caller
		req    *v1.GetUsageSummaryRequest
		want   string
	}{
		{access.Owner(), &v1.GetUsageSummaryRequest{}, "[ 40 $11 false]"},
		{access.Caller{Principal: "ci"}, &v1.GetUsageSummaryRequest{}, "[ 10 $8 true]"},
		{access.Owner(), &v1.GetUsageSummaryRequest{StartTime: timestamppb.New(noon.Add(time.Minute)), EndTime: timestamppb.New(noon.Add(24 * time.Hour))}, "[ 10 $0 false]"},
		{access.Owner(), &v1.GetUsageSummaryRequest{Groups: []v1.UsageGroup{model}}, "[a 30 $11 true][b 10 $0 false][ 40 $11 false]"},
		{access.Owner(), &v1.GetUsageSummaryRequest{Groups: []v1.UsageGroup{day}, TimeZone: "UTC"}, "[2027-03-01 30 $3 false][2027-03-02 10 $8 true][ 40 $11 false]"},
		{access.Owner(), &v1.GetUsageSummaryRequest{Groups: []v1.UsageGroup{day}, TimeZone: "Asia/Tokyo"}, "[2027-03-01 20 $3 true][2027-03-02 20 $8 false][ 40 $11 false]"},
	} {
		res, err := Summarize(access.With(t.Context(), c.caller), db, c.req)
		if err != nil {
			t.Fatal(err)
		}
		var got string
		for _, r := range append(res.Rows, res.Total) {
			got += fmt.Sprintf("[%s %d $%g %t]", r.Day+r.Model, r.Tokens, r.KnownCostUsd, r.Usage.CostUsd != nil)
		}
		if got != c.want {
			t.Errorf("%v: got %s, want %s", c.req, got, c.want)
		}
	}
}

package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v3"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/schedule"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
)

func usageCommand() *cli.Command {
	return kit.Command("usage", "", "Show tokens and cost over all sessions", showUsage,
		&cli.StringFlag{Name: "since", Value: "30d", Usage: "count from a `TIME`: so long ago, such as 1d, or a date"},
		&cli.StringFlag{Name: "until", Usage: "count up to a `TIME`, written as for --since (default: now)"},
		&cli.StringSliceFlag{Name: "by", Usage: "split by `WHAT`: day (the default), model, agent or routine, or several with commas"},
		zoneFlag())
}

func showUsage(ctx context.Context, c *kit.Call) error {
	zone, err := schedule.LoadZone(c.String("tz"))
	if err != nil {
		return err
	}
	req := &v1.GetUsageSummaryRequest{TimeZone: zone.String()}
	if req.StartTime, err = pastTime(c, "since", zone); err != nil {
		return err
	}
	if req.EndTime, err = pastTime(c, "until", zone); err != nil {
		return err
	}
	for word := range strings.SplitSeq(cmp.Or(strings.Join(c.StringSlice("by"), ","), "day"), ",") {
		group, err := output.ParseWord[v1.UsageGroup](strings.TrimSpace(word))
		if err != nil {
			return fault.Invalid("--by: %w", err)
		}
		if group != 0 && !slices.Contains(req.Groups, group) {
			req.Groups = append(req.Groups, group)
		}
	}
	res, err := c.Client.Usage().GetUsageSummary(ctx, req)
	if err != nil {
		return err
	}
	return c.Record(res, func(out *output.Stream) {
		out.Table(usageTable(req.Groups, res))
		if n := res.Total.UnpricedCalls; n > 0 {
			c.Err.Linef(output.Dim, "The cost leaves out %d of the calls, whose price is unknown. `palyra docs models` says how to set one.", n)
		}
	})
}

// pastTime reads a flag that is a date, or a length of time before now.
func pastTime(c *kit.Call, flag string, zone *time.Location) (*timestamppb.Timestamp, error) {
	if c.String(flag) == "" {
		return nil, nil
	}
	if ago, err := schedule.ParseDuration(c.String(flag)); err == nil {
		return timestamppb.New(time.Now().Add(-ago)), nil
	}
	t, err := schedule.ParseTime(c.String(flag), zone, time.Now())
	if err != nil {
		return nil, fault.Invalid("--%s: %.50q is neither a length of time, such as 12h or 7d, nor a date, such as 2027-03-01", flag, c.String(flag))
	}
	return timestamppb.New(t), nil
}

func usageTable(groups []v1.UsageGroup, res *v1.GetUsageSummaryResponse) [][]string {
	heading := make([]string, max(1, len(groups)))
	for i, group := range groups {
		heading[i] = strings.ToUpper(output.Word(group))
	}
	table := [][]string{append(heading, "CALLS", "TOKENS", "IN", "CACHED", "OUT", "COST")}
	for _, r := range res.Rows {
		var labels []string
		for _, group := range groups {
			labels = append(labels, cmp.Or(usageLabel(r, group), "-"))
		}
		table = append(table, append(labels, usageFigures(r)...))
	}
	total := make([]string, len(heading))
	total[0] = "total"
	return append(table, append(total, usageFigures(res.Total)...))
}

func usageLabel(r *v1.UsageRow, group v1.UsageGroup) string {
	switch group {
	case v1.UsageGroup_USAGE_GROUP_MODEL:
		return output.Model(r.Model)
	case v1.UsageGroup_USAGE_GROUP_AGENT:
		return r.Agent
	case v1.UsageGroup_USAGE_GROUP_ROUTINE:
		return cmp.Or(r.Routine, r.RoutineId.GetUlid())
	}
	return r.Day
}

func usageFigures(r *v1.UsageRow) []string {
	u := r.Usage
	cost := output.Cost(&v1.Usage{CostUsd: &r.KnownCostUsd})
	if r.UnpricedCalls > 0 && r.KnownCostUsd == 0 {
		cost = "unknown"
	} else if r.UnpricedCalls > 0 {
		cost = "over " + cost
	}
	return []string{
		fmt.Sprint(r.Calls), output.Count(r.Tokens),
		output.Count(u.InputTokens), output.Count(u.CacheReadTokens), output.Count(u.OutputTokens), cost,
	}
}

package chat

import (
	"context"
	"fmt"
	"strconv"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/text"
)

func (c *Chat) jobs(ctx context.Context, args string) (Result, error) {
	verb, number := firstWord(args)
	if verb == "stop" {
		id, err := strconv.ParseInt(number, 10, 32)
		if err != nil {
			return Result{}, fault.Invalid("write /jobs stop with a job's number, as /jobs lists it")
		}
		_, err = c.Client.Sessions().StopJob(ctx, &v1.StopJobRequest{Session: c.Session, Job: int32(id)})
		return Result{Text: fmt.Sprintf("Job %d is stopped.", id)}, err
	}
	all, err := c.Client.Sessions().ListJobs(ctx, &v1.ListJobsRequest{Session: c.Session, PageSize: MaxListed})
	heading := func(j *v1.Job) string {
		return fmt.Sprintf("**%d** %s%s%s", j.Number, text.Code(j.Command), aside(j.State), aside("began "+output.Time(j.StartTime)))
	}
	if err != nil || verb == "" {
		return listed(all.GetJobs(), err, "This session has no jobs.", heading)
	}
	for _, j := range all.Jobs {
		if strconv.Itoa(int(j.Number)) == verb {
			return said("%s\n\n%s", heading(j), text.Fenced("", j.LastOutput))
		}
	}
	return Result{}, fault.NotFound("this session has no job %.20s; /jobs lists them", verb)
}

func (c *Chat) mcp(ctx context.Context, name string) (Result, error) {
	line := func(s *v1.McpServerStatus) string {
		return "**" + plain(s.Server.GetName()) + "**" + aside(output.Word(s.State)) + aside(count(len(s.Tools), "tool")) + aside(s.Problem)
	}
	if name == "" {
		all, err := c.Client.MCP().ListMcpServers(ctx, &v1.ListMcpServersRequest{PageSize: MaxListed})
		return listed(all.GetServers(), err, "There are no MCP servers. `palyra mcp add` adds one.", line)
	}
	checked, err := c.Client.MCP().CheckMcpServer(ctx, &v1.CheckMcpServerRequest{Server: name})
	if err != nil {
		return Result{}, err
	}
	tools, _ := listed(checked.Status.Tools, nil, "", text.Code)
	return said("%s\n\n%s", line(checked.Status), tools.Text)
}

func (c *Chat) context(ctx context.Context, _ string) (Result, error) {
	if err := c.ensure(ctx); err != nil {
		return Result{}, err
	}
	found, err := c.Client.Sessions().GetContext(ctx, &v1.GetContextRequest{Session: c.Session, Caller: c.Client.Caller})
	if err != nil {
		return Result{}, err
	}
	var total int64
	for _, part := range found.Parts {
		total += part.Tokens
	}
	var rows [][]string
	for _, part := range found.Parts {
		rows = append(rows, []string{plain(part.Name), output.Count(part.Tokens), fmt.Sprintf("%d%%", 100*part.Tokens/max(total, 1))})
	}
	sum := fmt.Sprintf("In all, an estimated %s tokens", output.Count(total))
	if found.ContextWindow > 0 {
		sum += fmt.Sprintf(", or %d%% of the window of %s", 100*total/found.ContextWindow, output.Count(found.ContextWindow))
	}
	if found.ContextTokens > 0 {
		sum += fmt.Sprintf(". At its last answer the provider counted %s", output.Count(found.ContextTokens))
	}
	return said("%s\n\n%s.", table([]string{"What", "Tokens", "Share"}, rows), sum)
}

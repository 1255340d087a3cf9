package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v3"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/schedule"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
)

func memoryCommands() []*cli.Command {
	word := func(name, usage string) cli.Flag { return &cli.StringFlag{Name: name, Usage: usage} }
	tag := func(usage string) cli.Flag {
		return &cli.StringSliceFlag{Name: "tag", Aliases: []string{"tags"}, Usage: usage + "; may be repeated"}
	}
	labels := func(more ...cli.Flag) []cli.Flag {
		return append(more, word("source", "where it came from, as `TEXT`"), tag("a `TAG`"),
			&cli.StringFlag{Name: "expires", Aliases: []string{"ttl"}, Usage: "forget it at a `TIME`, or after a delay such as 30d"})
	}
	scope := func(more ...cli.Flag) []cli.Flag {
		return append(more, word("scope", "the kind of `SCOPE`: principal, repository, agent or session"), word("agent", "the scope of this `AGENT`"), namedSessionFlag("the scope of this `SESSION`"))
	}
	only := func(more ...cli.Flag) []cli.Flag {
		return append(more, word("source", "only those from this `SOURCE`"), tag("only those with this `TAG`"))
	}
	key := func() cli.Flag { return word("key", "a `NAME`; adding under it again replaces the memory") }
	pin := func() cli.Flag { return &cli.BoolFlag{Name: "pin", Usage: "keep it in every prompt"} }
	return []*cli.Command{kit.Group("memory", "Keep notes that agents recall; MEMORY is a key, an id or an id prefix",
		kit.Command("add", "[TEXT...]", "Remember a text, or standard input", addMemory, scope(labels(key(), pin(), noStdinFlag())...)...),
		kit.Command("import", "PATH...", "Remember notes, documents or JSON Lines files, or folders of them; - is standard input", importMemory, scope(labels()...)...),
		kit.Command("search", "QUERY...", "Find memories by their words and their meaning", searchMemory, only(
			&cli.Int32Flag{Name: "limit", Aliases: []string{"n"}, Value: 10, Usage: "list at most `N`"},
			word("agent", "also search this `AGENT`'s memories"), namedSessionFlag("also search this `SESSION`'s memories"))...),
		kit.Command("list", "", "List memories, oldest first", listMemory, scope(only(kit.LimitFlag(), &cli.BoolFlag{Name: "pinned", Usage: "only those that are pinned"})...)...),
		kit.Command("show", "MEMORY", "Show a memory", showMemory),
		kit.Command("edit", "MEMORY [TEXT...]", "Change the fields given; an empty value clears one", editMemory, labels(word("text", "its new `TEXT`"), key(), pin())...),
		kit.Command("delete", "MEMORY", "Forget a memory for good", deleteMemory),
		kit.Command("purge", "", "Forget every memory that matches, for good", purgeMemory, scope(only(kit.YesFlag(),
			&cli.BoolFlag{Name: "all", Usage: "every memory"}, kit.PreviewFlag("only count them"))...)...),
		kit.Command("export", "", "Print memories as JSON Lines, which import takes", exportMemory, scope(only()...)...),
		kit.Command("reindex", "", "Wait until every memory can be found by its meaning", reindexMemory),
	)}
}

func tagsFromFlags(c *kit.Call) []string {
	return strings.FieldsFunc(text.Valid(strings.Join(c.StringSlice("tag"), ",")), func(r rune) bool { return r == ',' })
}

// memoryItem returns what the flags say of an item.
func memoryItem(ctx context.Context, c *kit.Call) (item *v1.MemoryItem, err error) {
	item = &v1.MemoryItem{Key: text.Valid(c.String("key")), Source: text.Valid(c.String("source")), Tags: tagsFromFlags(c), Agent: c.String("agent"), Pinned: c.Bool("pin")}
	if item.Scope, err = kit.EnumFlag[v1.MemoryScope](c, "scope"); err != nil {
		return nil, err
	}
	if item.Scope == v1.MemoryScope_MEMORY_SCOPE_REPOSITORY {
		if item.Repository, err = os.Getwd(); err != nil {
			return nil, err
		}
	}
	if when := c.String("expires"); when != "" && when != "never" {
		at, err := schedule.ParseTime(when, time.Local, time.Now())
		if err != nil {
			return nil, fault.Invalid("--expires: %w", err)
		}
		item.ExpireTime = timestamppb.New(at)
	}
	if name := c.String("session"); name != "" {
		s, err := findSession(ctx, c, name)
		if err != nil {
			return nil, err
		}
		item.SessionId = s.Id
	}
	return item, nil
}

func memoryFilter(c *kit.Call) (*v1.MemoryFilter, error) {
	scope, err := kit.EnumFlag[v1.MemoryScope](c, "scope")
	return &v1.MemoryFilter{Scope: scope, Agent: c.String("agent"), Session: c.String("session"), Tags: tagsFromFlags(c), Source: c.String("source"), Pinned: c.Bool("pinned")}, err
}

func addMemory(ctx context.Context, c *kit.Call) error {
	item, err := memoryItem(ctx, c)
	if err != nil {
		return err
	}
	if item.Text = text.Valid(c.Words(0)); item.Text == "" || item.Text == "-" {
		if item.Text, err = readPrompt(ctx, c, os.Stdin); err != nil {
			return err
		}
	}
	res, err := c.Client.Memory().IngestMemory(ctx, &v1.IngestMemoryRequest{Items: []*v1.MemoryItem{item}})
	if err != nil {
		return err
	}
	offerModel(ctx, c)
	found, err := c.Client.Memory().GetMemory(ctx, &v1.GetMemoryRequest{Item: res.Ids[0].Ulid})
	if err != nil {
		return err
	}
	if res.Updated > 0 {
		c.Err.Linef(output.Dim, "It replaces the memory that was there.")
	}
	return c.Done(found.Item, "%s", found.Item.Id.Ulid)
}

func searchMemory(ctx context.Context, c *kit.Call) error {
	offerModel(ctx, c)
	res, err := c.Client.Memory().SearchMemory(ctx, &v1.SearchMemoryRequest{
		Query: text.Valid(c.Words(0)), Limit: c.Int32("limit"), Agent: c.String("agent"), Session: c.String("session"), Tags: tagsFromFlags(c), Source: c.String("source"),
	})
	if err != nil {
		return err
	}
	if res.Note != "" {
		c.Err.Linef(output.Yellow, "Note: %s", res.Note)
	}
	if c.Format != output.Text {
		return printHitsAsJSON(c.Printer, res.Hits)
	}
	for _, hit := range res.Hits {
		c.Out.Linef(output.Dim, "%s", strings.TrimSpace(fmt.Sprintf("%.2f  %s  %s", hit.Score, cmp.Or(hit.Key, hit.Id.Ulid), hit.Source)))
		c.Out.Linef(output.Plain, "      %s", text.Line(hit.Text, 900))
	}
	if len(res.Hits) == 0 {
		c.Err.Linef(output.Dim, "No memory matches.")
	}
	return nil
}

// printHitsAsJSON keeps empty fields, so that every hit has a key and a source.
func printHitsAsJSON(p *output.Printer, hits []*v1.MemoryHit) (err error) {
	all := make([]json.RawMessage, len(hits))
	for i := 0; i < len(hits) && err == nil; i++ {
		if all[i], err = (protojson.MarshalOptions{EmitDefaultValues: true}).Marshal(hits[i]); err == nil && p.Format == output.NDJSON {
			err = output.Value(p, all[i], nil)
		}
	}
	if err != nil || p.Format == output.NDJSON {
		return err
	}
	return output.Value(p, all, nil)
}

func fetchMemories(ctx context.Context, c *kit.Call) ([]*v1.MemoryItem, error) {
	filter, err := memoryFilter(c)
	if err != nil {
		return nil, err
	}
	return kit.Collect(c, func(size int32, token string) ([]*v1.MemoryItem, string, error) {
		res, err := c.Client.Memory().ListMemories(ctx, &v1.ListMemoriesRequest{Filter: filter, PageSize: size, PageToken: token})
		return res.GetItems(), res.GetNextPageToken(), err
	})
}

func scopeOf(m *v1.MemoryItem) string {
	scope := strings.TrimSpace(output.Word(m.Scope) + " " + m.Agent + m.Repository + m.SessionId.GetUlid())
	if m.Pinned {
		return scope + ", pinned"
	}
	return scope
}

func listMemory(ctx context.Context, c *kit.Call) error {
	all, err := fetchMemories(ctx, c)
	if err != nil {
		return err
	}
	return output.List(c.Printer, all, "There are no such memories. `palyra memory add TEXT` adds one.", "ID KEY SCOPE TEXT", func(m *v1.MemoryItem) []string {
		return []string{m.Id.Ulid, text.Line(m.Key, 30), scopeOf(m), text.Line(m.Text, 70)}
	})
}

func exportMemory(ctx context.Context, c *kit.Call) error {
	all, err := fetchMemories(ctx, c)
	if err != nil {
		return err
	}
	if c.Format == output.Text {
		c.Format = output.NDJSON
	}
	return output.Records(c.Printer, all, nil)
}

func printMemory(c *kit.Call, m *v1.MemoryItem, err error) error {
	if err != nil {
		return err
	}
	return c.Record(m, func(out *output.Stream) {
		out.Fields("id", m.Id.Ulid, "key", m.Key, "source", m.Source, "tags", strings.Join(m.Tags, ", "), "scope", scopeOf(m),
			"updated", output.Time(m.UpdateTime), "expires", output.Time(m.ExpireTime))
		out.Linef(output.Plain, "\n%s", m.Text)
	})
}

func showMemory(ctx context.Context, c *kit.Call) error {
	res, err := c.Client.Memory().GetMemory(ctx, &v1.GetMemoryRequest{Item: c.Arg(0)})
	return printMemory(c, res.GetItem(), err)
}

func editMemory(ctx context.Context, c *kit.Call) error {
	values, err := memoryItem(ctx, c)
	if err != nil {
		return err
	}
	values.Text = text.Valid(cmp.Or(c.String("text"), c.Words(1)))
	var fields []string
	for flag, field := range map[string]string{"text": "text", "key": "key", "source": "source", "tag": "tags", "pin": "pinned", "expires": "expire_time"} {
		if c.IsSet(flag) || flag == "text" && c.NArg() > 1 {
			fields = append(fields, field)
		}
	}
	res, err := c.Client.Memory().UpdateMemory(ctx, &v1.UpdateMemoryRequest{Item: c.Arg(0), Values: values, Fields: fields})
	return printMemory(c, res.GetItem(), err)
}

func deleteMemory(ctx context.Context, c *kit.Call) error {
	res, err := c.Client.Memory().DeleteMemory(ctx, &v1.DeleteMemoryRequest{Item: c.Arg(0)})
	if err != nil {
		return err
	}
	return c.Done(res.Item, "Forgot: %s", text.Line(res.Item.Text, 200))
}

func purgeMemory(ctx context.Context, c *kit.Call) error {
	filter, err := memoryFilter(c)
	if err != nil {
		return err
	}
	req := &v1.PurgeMemoryRequest{Filter: filter, All: c.Bool("all"), Preview: true}
	res, err := c.Client.Memory().PurgeMemory(ctx, req)
	if err != nil {
		return err
	}
	if c.Bool("preview") || res.Removed == 0 {
		return c.Done(res, "Memories that match: %d.", res.Removed)
	}
	if err := c.Confirm(ctx, fmt.Sprintf("Forget %d memories for good?", res.Removed)); err != nil {
		return err
	}
	req.Preview = false
	if res, err = c.Client.Memory().PurgeMemory(ctx, req); err != nil {
		return err
	}
	return c.Done(res, "Memories forgotten: %d.", res.Removed)
}

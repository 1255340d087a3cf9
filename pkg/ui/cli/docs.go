package cli

import (
	"context"
	"io/fs"
	"regexp"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/palyra/palyra/docs"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
)

func docsCommand() *cli.Command {
	return &cli.Command{Name: "docs", ArgsUsage: "[TOPIC]", Usage: "Read the manual", Action: kit.Local(0, 1, showDocs)}
}

type topic struct {
	Topic string `json:"topic"`
	Title string `json:"title"`
	Text  string `json:"text,omitempty"`
}

func showDocs(_ context.Context, cmd *cli.Command, p *output.Printer) error {
	files, err := fs.Glob(docs.Pages, "*.md")
	if err != nil {
		return err
	}
	var all []topic
	rows := [][]string{{"TOPIC", "TITLE"}}
	for _, file := range files {
		data, err := docs.Pages.ReadFile(file)
		if err != nil {
			return err
		}
		title, _, _ := strings.Cut(strings.TrimPrefix(string(data), "# "), "\n")
		t := topic{Topic: strings.TrimSuffix(file, ".md"), Title: title}
		if strings.EqualFold(strings.TrimSuffix(cmd.Args().First(), ".md"), t.Topic) {
			// The notes for the test of the examples are not for readers.
			t.Text = regexp.MustCompile(`(?m)^<!--.*-->\n`).ReplaceAllString(string(data), "")
			return output.Value(p, t, func(out *output.Stream) { out.Print(output.Plain, t.Text) })
		}
		all, rows = append(all, t), append(rows, []string{t.Topic, t.Title})
	}
	if cmd.NArg() > 0 {
		return fault.Invalid("the manual has no topic %q; `palyra docs` lists them", cmd.Args().First())
	}
	return output.Value(p, all, func(out *output.Stream) { out.Table(rows) })
}

package host

import (
	"context"
	"fmt"

	ucli "github.com/urfave/cli/v3"

	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/store/journal"
)

func journalCommand() *ucli.Command {
	return &ucli.Command{Name: "journal", Usage: "Check the record of all sessions", Commands: []*ucli.Command{
		{Name: "verify", Usage: "Check every hash chain, and name the first altered or missing event", Action: inHome(0, 0, verifyJournal)},
	}}
}

func verifyJournal(ctx context.Context, h home.Home, _ ucli.Args, p *output.Printer) error {
	report := journal.Report{Breaks: []journal.Break{}}
	db, err := openDatabase(ctx, h)
	if err != nil {
		return err
	}
	if db != nil {
		defer db.Close()
		if report, err = journal.New(db).Verify(ctx); err != nil {
			return err
		}
	}
	err = output.Value(p, report, func(out *output.Stream) {
		for _, b := range report.Breaks {
			out.Linef(output.Red, "%s", b)
		}
		if len(report.Breaks) == 0 {
			out.Linef(output.Plain, "The journal is whole. Sessions: %d, events: %d.", report.Sessions, report.Events)
		}
	})
	if err == nil && len(report.Breaks) > 0 {
		return fmt.Errorf("%d of %d sessions are not as they were written, starting with %s", len(report.Breaks), report.Sessions, report.Breaks[0])
	}
	return err
}

package host

import (
	"context"
	"fmt"
	"strings"

	"github.com/palyra/palyra/pkg/server/channel"
)

// channels says nothing where there are none, as in a database that no daemon has brought up to date yet.
func (e *examination) channels(ctx context.Context) finding {
	if e.db == nil {
		return finding{}
	}
	all, _ := channel.All(ctx, e.db) // a database that cannot be read has its own finding
	var names, problems []string
	for _, c := range all {
		names = append(names, c.Name)
		if c.Paused {
			problems = append(problems, fmt.Sprintf("%[1]s is paused, until `palyra channels resume %[1]s`", c.Name))
		} else if c.Problem != "" {
			problems = append(problems, fmt.Sprintf("%s (%d waiting): %s", c.Name, c.Waiting, c.Problem))
		}
	}
	switch {
	case len(all) == 0:
		return finding{}
	case len(problems) > 0:
		return finding{"channels", warning, strings.Join(problems, "\n"), "Once it is mended, `palyra channels test NAME` sends what waits, and clears this."}
	case !e.running:
		return finding{"channels", warning, "nothing is sent or heard while the daemon is not running", "`palyra daemon install` starts it at each login."}
	}
	return finding{"channels", ok, strings.Join(names, ", "), ""}
}

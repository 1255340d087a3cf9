package console

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
)

const doctorTimeout = 2 * time.Minute

// Doctor runs `palyra doctor`. That is a process of its own, because its checks
// open the home's lock and database as an outsider does.
type Doctor struct {
	// Life ends a check that is under way when the daemon stops.
	Life context.Context

	once singleflight.Group
}

// Diagnose returns what the doctor finds. Callers at the same time share one check.
func (d *Doctor) Diagnose(ctx context.Context) ([]*v1.Finding, error) {
	if !access.From(ctx).Sees(access.OwnerPrincipal) {
		return nil, fault.Denied("only the owner may check the daemon's machine")
	}
	found, err, _ := d.once.Do("", func() (any, error) { return d.examine() })
	findings, _ := found.([]*v1.Finding)
	return findings, err
}

func (d *Doctor) examine() ([]*v1.Finding, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	// The doctor also judges the folder that it is in, and the daemon's is the root.
	dir, err := os.MkdirTemp("", "palyra-doctor-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	ctx, cancel := context.WithTimeout(d.Life, doctorTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, self, "doctor", "--output", "json")
	cmd.Dir = dir
	cmd.WaitDelay = time.Second
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "PALYRA_URL=") || strings.HasPrefix(entry, "PALYRA_TOKEN=")
	})
	out, failure := cmd.Output() // it exits with 1 if it finds something broken
	var findings []*v1.Finding
	if err := json.Unmarshal(out, &findings); err != nil {
		return nil, fault.State("`palyra doctor` gave no result (%w); run it in a terminal", cmp.Or(failure, err))
	}
	return findings, nil
}

package browser

import (
	"cmp"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/store/config"
)

// budgetFor returns the operator's limits, lowered to those that were asked for.
func budgetFor(c config.BrowserBudget, asked *v1.SessionBudget) (budget *v1.SessionBudget, err error) {
	budget = &v1.SessionBudget{
		MaxNavigationTimeoutMs: cmp.Or(c.MaxNavigationTimeoutMs, 30_000),
		MaxScreenshotBytes:     cmp.Or(c.MaxScreenshotBytes, 4<<20),
		MaxActionsPerSession:   cmp.Or(c.MaxActionsPerSession, 1000),
		MaxActionTimeoutMs:     cmp.Or(c.MaxActionTimeoutMs, 10_000),
		MaxSessionLifetimeMs:   cmp.Or(c.MaxSessionLifetimeMs, 4*3_600_000),
		MaxIdleMs:              cmp.Or(c.MaxIdleMs, 30*60_000),
		MaxTabs:                cmp.Or(c.MaxTabs, 10),
		MaxObserveBytes:        cmp.Or(c.MaxObserveBytes, 24<<10),
		MaxLogEntries:          cmp.Or(c.MaxLogEntries, 500),
		MaxDownloadBytes:       cmp.Or(c.MaxDownloadBytes, 64<<20),
		MaxDownloads:           cmp.Or(c.MaxDownloads, 20),
	}
	asked.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		if value.Int() < 0 {
			err = fault.Invalid("%s cannot be negative; leave it out for the operator's limit", field.Name())
		} else if value.Int() < budget.ProtoReflect().Get(field).Int() {
			budget.ProtoReflect().Set(field, value)
		}
		return err == nil
	})
	return budget, err
}

func millis(n int32) time.Duration { return time.Duration(n) * time.Millisecond }

// over is the error for going past a part of the budget.
func over(what, name string, limit int32, next string) error {
	return fault.Limit("%s: the session's %s is %d; %s", what, name, limit, next)
}

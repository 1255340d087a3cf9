package cron

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/schedule"
	"github.com/palyra/palyra/pkg/core/run"
)

const defaultBackoff = 30 * time.Second

// check fills in r's defaults, gives it the caller's rights, and refuses it if it could not work.
func (s *Scheduler) check(ctx context.Context, r *v1.Routine) error {
	parsed, err := schedule.Parse(r.Schedule)
	if err != nil {
		return err
	}
	r.Schedule.TimeZone, r.Name, r.Rights = parsed.Zone.String(), strings.TrimSpace(r.Name), access.From(ctx).Rights
	r.TokenId = access.From(ctx).Token.Proto()
	r.Notify = strings.ToLower(strings.TrimSpace(r.Notify))
	r.Missed = cmp.Or(r.Missed, v1.MissedPolicy_MISSED_POLICY_CATCH_UP)
	r.Overlap = cmp.Or(r.Overlap, v1.OverlapPolicy_OVERLAP_POLICY_FORBID)
	r.RetryBackoff = cmp.Or(r.RetryBackoff, durationpb.New(defaultBackoff))
	r.Timeout = cmp.Or(r.Timeout, durationpb.New(DefaultTimeout))
	goal := &v1.RunRequest{Until: r.Until, MaxRounds: r.MaxRounds, ApprovalMode: r.ApprovalMode}
	if err := cmp.Or(checkLimits(r), checkValues(r), run.CheckGoal(goal)); err != nil {
		return err
	}
	r.Until = s.cfg.Clean(r.Until)
	r.Prompt = s.cfg.Clean(r.Prompt)
	return s.cfg.Vet(ctx, r)
}

func checkLimits(r *v1.Routine) error {
	switch timeout, backoff := r.Timeout.AsDuration(), r.RetryBackoff.AsDuration(); {
	case len(r.Prompt) > MaxPromptBytes:
		return fault.Limit("the prompt is longer than %d KiB (cron.MaxPromptBytes); put the text in a file in the workspace and name it", MaxPromptBytes>>10)
	case len(r.Name) > MaxNameBytes:
		return fault.Limit("the name is longer than %d bytes (cron.MaxNameBytes)", MaxNameBytes)
	case r.Retries < 0 || r.Retries > MaxRetries:
		return fault.Limit("retries must be from 0 to %d (cron.MaxRetries)", MaxRetries)
	case timeout < time.Millisecond || timeout > MaxTimeout:
		return fault.Limit("the timeout must be more than zero and at most %s (cron.MaxTimeout)", MaxTimeout)
	case r.QuestionTimeout != nil && (r.QuestionTimeout.AsDuration() < time.Millisecond || r.QuestionTimeout.AsDuration() > MaxTimeout):
		return fault.Limit("the question timeout must be more than zero and at most %s (cron.MaxTimeout)", MaxTimeout)
	case backoff < 0 || backoff > MaxBackoff:
		return fault.Limit("the retry backoff must be from zero to %s (cron.MaxBackoff)", MaxBackoff)
	}
	return nil
}

func checkValues(r *v1.Routine) error {
	switch b := r.Budget; {
	case strings.TrimSpace(r.Prompt) == "":
		return fault.Invalid("the prompt is empty; say what the agent should do")
	case strings.ContainsFunc(r.Name, unicode.IsControl):
		return fault.Invalid("the name must be one line of plain text")
	case b.GetRunTokens() < 0 || b.GetDayTokens() < 0 || !(min(b.GetRunUsd(), b.GetDayUsd()) >= 0):
		return fault.Invalid("a budget must not be negative; zero is no limit")
	case r.Workspace == "":
		return nil
	}
	if info, err := os.Stat(r.Workspace); !filepath.IsAbs(r.Workspace) || err != nil || !info.IsDir() {
		return fault.Invalid("the workspace %q is not the absolute path of a folder that exists; create it, or choose another", r.Workspace)
	}
	return nil
}

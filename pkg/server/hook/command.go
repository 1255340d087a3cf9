package hook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/base/tether"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/store/config"
)

// inherited are the daemon's variables that every hook gets: enough to find
// programs, the desktop and this daemon, and no secret.
const inherited = `PATH HOME USER LOGNAME LANG LC_ALL TZ TMPDIR PALYRA_HOME
	DISPLAY WAYLAND_DISPLAY XAUTHORITY DBUS_SESSION_BUS_ADDRESS XDG_RUNTIME_DIR XDG_CONFIG_HOME XDG_STATE_HOME`

// pipeGrace is how long a hook's leftovers may hold its output open.
const pipeGrace = time.Second

func (r *Runner) run(ctx context.Context, h config.Hook, event *v1.HookEvent) *v1.TestHookResponse {
	result := &v1.TestHookResponse{Hook: describe(h)}
	input, err := encode(event)
	if err != nil {
		result.Error = "could not be given its event: " + err.Error()
		return result
	}
	timeout := h.Timeout.Or(DefaultTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	output := &head{masked: r.c.Redactor.Stream()}
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", h.Command)
	cmd.Dir, cmd.Env, cmd.WaitDelay = r.c.Dir, r.environment(h, event), pipeGrace
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), output, output
	err = tether.Run(ctx, cmd)
	result.Input, result.Output = input, output.String()
	switch exit, exited := errors.AsType[*exec.ExitError](err); {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		result.Error = fmt.Sprintf("did not finish within its timeout of %v", timeout)
	case exited:
		result.Error = fmt.Sprintf("said no (%v)", exit)
		if h.Event != config.BeforeTool {
			result.Error = fmt.Sprintf("failed (%v)", exit)
		}
	default:
		result.Error = "could not run: " + err.Error()
	}
	return result
}

// encode returns one line, without the spaces that protojson varies, so that grep can match it.
func encode(event *v1.HookEvent) (string, error) {
	data, err := protojson.Marshal(event)
	if err != nil {
		return "", err
	}
	var line bytes.Buffer
	err = json.Compact(&line, data)
	return line.String() + "\n", err
}

func (r *Runner) environment(h config.Hook, event *v1.HookEvent) []string {
	env := []string{"PALYRA_EVENT=" + event.GetEvent(), "PALYRA_SUMMARY=" + event.GetSummary()}
	for _, name := range append(strings.Fields(inherited), h.Env...) {
		if value := r.c.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// head keeps the start of some output. It masks before it cuts, so that no cut
// leaves half a secret.
type head struct {
	masked *redact.Stream
	kept   strings.Builder
}

func (h *head) Write(p []byte) (int, error) {
	if h.kept.Len() < MaxOutputBytes {
		h.kept.WriteString(h.masked.Push(string(p)))
	}
	return len(p), nil
}

func (h *head) String() string {
	return strings.TrimSpace(text.Head(text.Valid(h.kept.String()+h.masked.Flush()), MaxOutputBytes))
}

package kit

import (
	"errors"

	"connectrpc.com/connect"
	"github.com/urfave/cli/v3"

	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/client"
)

// The exit codes.
const (
	ExitFailed  = 1
	ExitUsage   = 2
	ExitWaiting = 4
	ExitLimit   = 5
	ExitGoal    = 6
	ExitAborted = 130
)

// Exit ends a command with a code, and a message if that is not empty.
type Exit struct {
	Code    int
	Message string
}

func (e Exit) Error() string { return e.Message }

// ExitCode returns the code with which an error ends the program.
func ExitCode(err error) int {
	if e, ok := errors.AsType[Exit](err); ok {
		return e.Code
	}
	start, _ := errors.AsType[*client.StartError](err)
	_, fromFlags := errors.AsType[cli.ExitCoder](err)
	switch code := connect.CodeOf(err); {
	case err == nil:
		return 0
	case errors.Is(err, fault.ErrInvalid), code == connect.CodeInvalidArgument && connect.IsWireError(err), fromFlags,
		client.ModelProblem(err) != nil, start != nil && start.BadConfig:
		return ExitUsage
	case errors.Is(err, fault.ErrLimit), code == connect.CodeResourceExhausted:
		return ExitLimit
	}
	return ExitFailed
}

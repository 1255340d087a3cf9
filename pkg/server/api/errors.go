package api

import (
	"context"
	"errors"
	"slices"

	"connectrpc.com/connect"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/model"
	"github.com/palyra/palyra/pkg/safety/token"
	"github.com/palyra/palyra/pkg/safety/workspace"
	"github.com/palyra/palyra/pkg/store"
)

// coded is the one place where an error becomes an RPC's.
func (s *Server) coded(ctx context.Context, spec connect.Spec, err error) error {
	if cause := context.Cause(ctx); cause != nil && errors.Is(err, context.Canceled) {
		err = cause // such as the daemon stopping
	}
	if already, ok := errors.AsType[*connect.Error](err); ok {
		return already
	}
	err = fault.OfDisk(store.Explain(err))
	message := text.Valid(s.Redactor.String(err.Error()))
	result := connect.NewError(codeOf(err), errors.New(message))
	if problem := modelProblem(err); problem != nil {
		result = connect.NewError(connect.CodeFailedPrecondition, errors.New(message))
		if detail, err := connect.NewErrorDetail(problem); err == nil {
			result.AddDetail(detail)
		}
	}
	if result.Code() == connect.CodeInternal {
		s.Log.Error("an RPC failed", "rpc", spec.Procedure, "error", message)
	}
	return result
}

func isAny(err error, kinds ...error) bool {
	return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
}

func codeOf(err error) connect.Code {
	switch {
	case isAny(err, token.ErrEnded):
		return connect.CodeUnauthenticated
	case isAny(err, fault.ErrInvalid, model.ErrUnknownModel):
		return connect.CodeInvalidArgument
	case isAny(err, fault.ErrNotFound, workspace.ErrNotFound):
		return connect.CodeNotFound
	case isAny(err, fault.ErrExists):
		return connect.CodeAlreadyExists
	case isAny(err, fault.ErrDenied):
		return connect.CodePermissionDenied
	case isAny(err, fault.ErrLimit):
		return connect.CodeResourceExhausted
	case isAny(err, fault.ErrBusy, store.ErrClosed):
		return connect.CodeUnavailable
	// A database that cannot be written needs a person, so clients must not just try again.
	case isAny(err, fault.ErrState, store.ErrUnavailable, workspace.ErrStale, workspace.ErrBusy, workspace.ErrExpired, workspace.ErrNotCovered, workspace.ErrNoRoom):
		return connect.CodeFailedPrecondition
	case isAny(err, workspace.ErrDamaged):
		return connect.CodeDataLoss
	case isAny(err, context.Canceled):
		return connect.CodeCanceled
	case isAny(err, context.DeadlineExceeded):
		return connect.CodeDeadlineExceeded
	}
	return connect.CodeInternal
}

func modelProblem(err error) *v1.ModelProblem {
	if needed, ok := errors.AsType[*model.DownloadNeededError](err); ok {
		return &v1.ModelProblem{Download: needed.Name, SizeBytes: needed.Bytes}
	}
	if isAny(err, model.ErrNoModel, model.ErrNoCredential) {
		return new(v1.ModelProblem)
	}
	return nil
}

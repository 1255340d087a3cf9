package api

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/page"
)

func (h *Sessions) ListCommands(ctx context.Context, req *v1.ListCommandsRequest) (*v1.ListCommandsResponse, error) {
	if req.Workspace == "" {
		return nil, fault.Invalid("give the workspace whose commands to list")
	}
	all, err := h.Runs.Commands(ctx, req.Workspace)
	if err != nil {
		return nil, err
	}
	commands, next, err := page.Of(all, req)
	return &v1.ListCommandsResponse{Commands: commands, NextPageToken: next}, err
}

func (h *Sessions) GetContext(ctx context.Context, req *v1.GetContextRequest) (*v1.GetContextResponse, error) {
	return inWorkspace(ctx, h, req, func(s *v1.Session) (*v1.GetContextResponse, error) {
		return h.Runs.Context(ctx, req, ids.Of(s.Id))
	})
}

func (h *Sessions) ListJobs(ctx context.Context, req *v1.ListJobsRequest) (*v1.ListJobsResponse, error) {
	return inSession(ctx, h, req, func(s *v1.Session) (*v1.ListJobsResponse, error) {
		family, err := h.Runs.Family(ctx, ids.Of(s.Id))
		if err != nil {
			return nil, err
		}
		var all []*v1.Job
		for _, j := range h.Shell.Jobs(family...) {
			all = append(all, &v1.Job{
				Number: int32(j.Number), Command: h.Clean(j.Command), Running: j.Running, State: h.Clean(j.State),
				LastOutput: h.Clean(j.LastOutput), StartTime: timestamppb.New(j.Began),
			})
		}
		jobs, next, err := page.Of(all, req)
		return &v1.ListJobsResponse{Jobs: jobs, NextPageToken: next}, err
	})
}

func (h *Sessions) StopJob(ctx context.Context, req *v1.StopJobRequest) (*v1.StopJobResponse, error) {
	return inSession(ctx, h, req, func(s *v1.Session) (*v1.StopJobResponse, error) {
		family, err := h.Runs.Family(ctx, ids.Of(s.Id))
		if err == nil && !h.Shell.Stop(int(req.Job), family...) {
			err = fault.NotFound("the session has no job %d; ListJobs lists them", req.Job)
		}
		return &v1.StopJobResponse{}, err
	})
}

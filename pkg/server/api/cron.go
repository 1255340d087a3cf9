package api

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/schedule"
	"github.com/palyra/palyra/pkg/server/cron"
)

// Cron serves CronService.
type Cron struct{ Routines *cron.Scheduler }

// CreateRoutine adds a routine.
func (s Cron) CreateRoutine(ctx context.Context, req *v1.CreateRoutineRequest) (*v1.CreateRoutineResponse, error) {
	r, err := s.Routines.Create(ctx, req.Routine)
	if err != nil {
		return nil, err
	}
	return &v1.CreateRoutineResponse{Routine: r, Warnings: s.Routines.Warnings(ctx, r)}, nil
}

// GetRoutine returns a routine.
func (s Cron) GetRoutine(ctx context.Context, req *v1.GetRoutineRequest) (*v1.GetRoutineResponse, error) {
	r, err := s.Routines.Get(ctx, req.Routine)
	if err != nil {
		return nil, err
	}
	memory, err := s.Routines.Memory(ctx, r)
	return &v1.GetRoutineResponse{Routine: r, Memory: memory}, err
}

// ListRoutines lists routines.
func (s Cron) ListRoutines(ctx context.Context, req *v1.ListRoutinesRequest) (*v1.ListRoutinesResponse, error) {
	all, next, err := s.Routines.List(ctx, req)
	return &v1.ListRoutinesResponse{Routines: all, NextPageToken: next}, err
}

// UpdateRoutine changes a routine.
func (s Cron) UpdateRoutine(ctx context.Context, req *v1.UpdateRoutineRequest) (*v1.UpdateRoutineResponse, error) {
	r, err := s.Routines.Update(ctx, req)
	if err != nil {
		return nil, err
	}
	return &v1.UpdateRoutineResponse{Routine: r, Warnings: s.Routines.Warnings(ctx, r)}, nil
}

// PauseRoutine stops a routine's schedule.
func (s Cron) PauseRoutine(ctx context.Context, req *v1.PauseRoutineRequest) (*v1.PauseRoutineResponse, error) {
	r, err := s.Routines.Pause(ctx, req.Routine)
	return &v1.PauseRoutineResponse{Routine: r}, err
}

// ResumeRoutine starts it again.
func (s Cron) ResumeRoutine(ctx context.Context, req *v1.ResumeRoutineRequest) (*v1.ResumeRoutineResponse, error) {
	r, err := s.Routines.Resume(ctx, req.Routine)
	return &v1.ResumeRoutineResponse{Routine: r}, err
}

// RunRoutine fires a routine now.
func (s Cron) RunRoutine(ctx context.Context, req *v1.RunRoutineRequest) (*v1.RunRoutineResponse, error) {
	run, err := s.Routines.Fire(ctx, req.Routine)
	return &v1.RunRoutineResponse{Run: run}, err
}

// GetRoutineRun returns the record of a slot.
func (s Cron) GetRoutineRun(ctx context.Context, req *v1.GetRoutineRunRequest) (*v1.GetRoutineRunResponse, error) {
	run, err := s.Routines.Slot(ctx, ids.Of(req.RoutineRunId))
	return &v1.GetRoutineRunResponse{Run: run}, err
}

// ListRoutineRuns lists a routine's slots.
func (s Cron) ListRoutineRuns(ctx context.Context, req *v1.ListRoutineRunsRequest) (*v1.ListRoutineRunsResponse, error) {
	runs, next, err := s.Routines.History(ctx, req)
	return &v1.ListRoutineRunsResponse{Runs: runs, NextPageToken: next}, err
}

// DeleteRoutine removes a routine.
func (s Cron) DeleteRoutine(ctx context.Context, req *v1.DeleteRoutineRequest) (*v1.DeleteRoutineResponse, error) {
	r, err := s.Routines.Delete(ctx, req.Routine)
	return &v1.DeleteRoutineResponse{Routine: r}, err
}

// CheckRoutine says whether runs would have their model.
func (s Cron) CheckRoutine(ctx context.Context, req *v1.CheckRoutineRequest) (*v1.CheckRoutineResponse, error) {
	return s.Routines.Check(ctx, req), nil
}

// PreviewSchedule returns a schedule's next times.
func (Cron) PreviewSchedule(_ context.Context, req *v1.PreviewScheduleRequest) (*v1.PreviewScheduleResponse, error) {
	from := time.Now()
	if req.FromTime != nil {
		from = req.FromTime.AsTime()
	}
	times, err := schedule.Preview(req.Schedule, from, int(req.Count))
	resp := new(v1.PreviewScheduleResponse)
	for _, t := range times {
		resp.Times = append(resp.Times, timestamppb.New(t))
	}
	return resp, err
}

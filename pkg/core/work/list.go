package work

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/core/run"
	"github.com/palyra/palyra/pkg/safety/workspace"
	"github.com/palyra/palyra/pkg/safety/worktree"
	"github.com/palyra/palyra/pkg/store"
)

const (
	waiting  = v1.WorkStage_WORK_STAGE_WAITING
	running  = v1.WorkStage_WORK_STAGE_RUNNING
	finished = v1.WorkStage_WORK_STAGE_FINISHED
)

const selectWork = `SELECT coalesce(w.state, 0), coalesce(w.unseen, 0), s.record FROM sessions s LEFT JOIN work w ON w.session = s.id
	WHERE (?1 = '' OR s.principal = ?1) AND (?2 = '' OR s.workspace = ?2) AND `

// A sub-task is listed only for work that it left in a copy. Until then it is a part of its parent.
const (
	needingAttention = `s.id IN (SELECT session FROM runs INDEXED BY runs_open WHERE open UNION SELECT session FROM work WHERE unseen OR unapplied)
		AND (s.parent = '' OR w.unapplied AND NOT EXISTS (SELECT 1 FROM runs WHERE session = s.id AND open))
		AND ?3 = '' ORDER BY s.id DESC`
	ofAttempts = `w.attempts = ?3 AND w.attempts != '' ORDER BY s.id`
)

func scanItem(row store.Scanner) (item *v1.WorkItem, err error) {
	item = new(v1.WorkItem)
	item.Session, err = store.Record[v1.Session](store.After(row, &item.WorktreeState, &item.Unseen))
	return item, err
}

// List returns a page of the work that the caller in ctx may see.
func (s *Service) List(ctx context.Context, req *v1.ListWorkRequest) ([]*v1.WorkItem, string, error) {
	which := needingAttention
	if req.AttemptGroupId != nil {
		which = ofAttempts
	}
	folder := req.Workspace
	if folder != "" {
		folder = s.cfg.Worktrees.InOrigin(disk.Resolve(folder))
	}
	all, err := store.All(ctx, s.cfg.DB, scanItem, selectWork+which, access.From(ctx).Only(), folder, ids.Of(req.AttemptGroupId))
	if err != nil {
		return nil, "", err
	}
	var items []*v1.WorkItem
	for _, item := range all {
		// Any number may have finished, so those are looked at only if they are on the page.
		item.Stage = finished
		if item.Session.ActiveRunId != nil || !item.Unseen || item.Session.QueuePaused {
			err = s.addRun(ctx, item)
		}
		if err != nil {
			return nil, "", err
		}
		if req.AttemptGroupId != nil || item.Stage != finished || item.Unseen || s.isUnapplied(ctx, item.Session) {
			items = append(items, item)
		}
	}
	if req.AttemptGroupId == nil {
		slices.SortStableFunc(items, func(a, b *v1.WorkItem) int { return cmp.Compare(a.Stage, b.Stage) })
	}
	items, next, err := page.Of(items, req)
	for _, item := range items {
		if item.Run == nil && err == nil {
			err = s.addRun(ctx, item)
		}
		if s.cfg.Runs.Reach(ctx, item.Session) == nil {
			item.Diff = s.sizeOf(ctx, item.Session)
			item.Branch = worktree.BranchOf(item.Session.Workspace)
		}
	}
	return items, next, err
}

func (s *Service) addRun(ctx context.Context, item *v1.WorkItem) error {
	latest, err := s.cfg.Runs.Latest(ctx, item.Session)
	item.Run = latest.Run
	item.Approval = latest.Question
	item.OpenSubtasks = latest.OpenSubtasks
	switch {
	case latest.NeedsPerson:
		item.Stage = waiting
	case latest.Run != nil && !run.Ended(latest.Run.State):
		item.Stage = running
	}
	return err
}

// isUnapplied reports whether a session that is idle has work in a copy. One that has none is not looked at again until it runs.
func (s *Service) isUnapplied(ctx context.Context, own *v1.Session) bool {
	if own.Worktree == nil {
		return false
	}
	if size := s.sizeOf(ctx, own); size == nil || size.Files > 0 || s.cfg.HasJobs(ids.Of(own.Id)) {
		return true
	}
	err := s.cfg.DB.Write(ctx, store.Lazy, func(tx *store.Tx) error {
		_, err := tx.Exec("UPDATE work SET unapplied = 0 WHERE session = ?1 AND (SELECT updated FROM sessions WHERE id = ?1) = ?2",
			ids.Of(own.Id), own.UpdateTime.AsTime().UnixNano())
		return err
	})
	return err != nil
}

// sizes remembers the size of each session's diff, since a screen asks for its list again and again.
type sizes struct {
	mu    sync.Mutex // guards known
	known map[ids.ID]size
}

type size struct {
	*v1.DiffStat
	// updated is the session's time of last use, and taken when it was measured.
	updated, taken time.Time
}

// A size is measured again this soon if the session has moved on or is at work, and else only this rarely.
const (
	sizeSoon   = 2 * time.Second
	sizeRarely = 30 * time.Second
)

func (z *sizes) get(own *v1.Session) *v1.DiffStat {
	z.mu.Lock()
	defer z.mu.Unlock()
	known := z.known[ids.Of(own.Id)]
	age := time.Since(known.taken)
	if own.ActiveRunId != nil && age < sizeSoon || own.ActiveRunId == nil && age < sizeRarely && known.updated.Equal(own.UpdateTime.AsTime()) {
		return known.DiffStat
	}
	return nil
}

func (z *sizes) put(own *v1.Session, stat *v1.DiffStat) {
	z.mu.Lock()
	defer z.mu.Unlock()
	if z.known == nil {
		z.known = map[ids.ID]size{}
	}
	maps.DeleteFunc(z.known, func(_ ids.ID, known size) bool { return time.Since(known.taken) > sizeRarely })
	z.known[ids.Of(own.Id)] = size{stat, own.UpdateTime.AsTime(), time.Now()}
}

func (z *sizes) forget(id ids.ID) {
	z.mu.Lock()
	defer z.mu.Unlock()
	delete(z.known, id)
}

// sizeOf returns that of a session's diff, or nil if it cannot be read.
func (s *Service) sizeOf(ctx context.Context, own *v1.Session) *v1.DiffStat {
	if known := s.sizes.get(own); known != nil {
		return known
	}
	changes, err := s.changes(ctx, own)
	if err != nil {
		s.cfg.Log.Debug("a session's diff cannot be read", "session", ids.Of(own.Id), "error", err)
		return nil
	}
	stat := Stat(changes)
	s.sizes.put(own, stat)
	return stat
}

// Stat returns the size of some changes.
func Stat(changes []*v1.FileChange) *v1.DiffStat {
	stat := new(v1.DiffStat)
	for _, c := range changes {
		if !isFile(c) {
			continue
		}
		stat.Files += max(1, c.Count)
		stat.Added += c.Diff.GetAdded()
		stat.Removed += c.Diff.GetRemoved()
	}
	return stat
}

// isFile leaves out the folders, and what git and builds have made, which only a session without a copy lists.
func isFile(c *v1.FileChange) bool {
	name := filepath.Base(c.Path)
	return c.Note != "a folder" && name != ".git" && (c.Count == 0 || !workspace.IsGenerated(name, true))
}

package workspace

import (
	"context"
	"slices"
	"time"

	"github.com/palyra/palyra/pkg/safety/effect"
)

// rename logs a rename and makes it. The caller holds l.mu.
func (l *ledger) rename(ctx context.Context, t *Tracking, root string, from effect.Change, to string, rename func() error) error {
	l.catchUp(ctx)
	l.settleFor(from.Thread, nil)
	moving, replaced := look(from.Path), look(to)
	if moving.kind == absent || moving.id == replaced.id {
		return rename() // it fails, or changes nothing
	}
	source, target := l.top.find(from.Path, true), l.top.find(to, true)
	if source.within(target) || target.within(source) {
		return rename() // it fails
	}
	l.attribute(source, moving)
	if moving.kind != folder && source.kept && !moving.linked {
		return l.renameOwn(ctx, t, root, source, target, rename)
	}
	if replaced.kind != absent {
		if err := l.begin(ctx, t, root, target, effect.Change{Kind: effect.Remove, Path: to}); err != nil {
			return err
		}
	}
	return l.move(t, root, source, target, moving, rename)
}

// renameOwn renames a file whose content the session has just made, as programs do to
// replace a file in one step. To the user that is a change of the target.
func (l *ledger) renameOwn(ctx context.Context, t *Tracking, root string, source, target *trace, rename func() error) error {
	writers := source.writers()
	for _, n := range []*trace{target, source} {
		if err := l.begin(ctx, t, root, n, effect.Change{Kind: effect.Remove, Path: n.path()}); err != nil {
			return err
		}
	}
	err := l.write()
	if err == nil {
		err = rename()
	}
	l.close(source, look(source.path()))
	l.close(target, look(target.path()))
	if err == nil {
		source = target
		source.made = true
	}
	l.resume(source, root, writers)
	return err
}

// move renames something that has to come back as it is.
func (l *ledger) move(t *Tracking, root string, source, target *trace, moving state, rename func() error) error {
	if err := l.open(); err != nil {
		return err
	}
	writers := source.writers()
	for _, n := range l.openTraces() {
		if n == source || n != target && n.within(target) {
			l.close(n, look(n.path()))
		}
	}
	r := &record{checkpoint: l.checkpoint, call: t.call.ID, author: t.author, root: root, path: source.path(), movedTo: target.path(), old: moving}
	if moving.hasContent() && (!source.kept || moving.linked && !l.files[moving.id]) {
		r.old.keeping = untouched
	}
	r.old.sum = t.moving
	number := l.segment.addRecord(r)
	err := l.write()
	if err == nil {
		err = rename()
	}
	now := look(r.movedTo)
	if err != nil {
		if target.change != nil {
			l.close(target, now)
		}
		l.segment.addClose(number, state{}, 0)
		l.resume(source, root, writers)
		return err
	}
	if target.change != nil {
		target.change.crowded = true
		l.close(target, state{})
	}
	now.sum = t.moving
	l.segment.addClose(number, now, 0)
	source.replace(target)
	source.left = now
	source.when = time.Now()
	source.touched = true
	source.segment = nil
	l.resume(source, root, writers)
	return nil
}

// writers returns the calls that may have the file at t open for writing.
func (t *trace) writers() []*Tracking {
	if t.change == nil || !t.change.writing {
		return nil
	}
	return slices.Clone(t.change.holders)
}

// resume opens a record for a file that has been kept, and that calls go on writing.
// It also writes out what the rename has logged.
func (l *ledger) resume(n *trace, root string, writers []*Tracking) {
	if len(writers) > 0 {
		l.carryOn(n, n.left, &change{holders: writers, root: root, writing: true, kind: effect.Write})
	}
	_ = l.write() // the rename is made, and a recovery can tell
}

package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/base/textfile"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/tool"
	"github.com/palyra/palyra/pkg/tool/files/patch"
)

const patchDescription = `Change files with a patch: all of it is applied, or none. The format:
*** Begin Patch
*** Update File: path
@@ a line above the place, if it takes that to find it
 a line that stays
-a line that goes
+a line that comes
*** Add File: path
+each line
*** Delete File: path
*** End Patch
"*** Move to: path" may follow Update File.`

type patchInput struct {
	Patch string `json:"patch"`
}

// A draft is a file as the parts of a patch so far would leave it.
type draft struct {
	*change
	after   textfile.File
	present bool
	// raw is the content of a file that is only moved, which need not be text.
	raw []byte
	// from is the file that it was moved from, or nil.
	from  *draft
	notes []string
}

// A patching works out all of a patch before any of it is written.
type patching struct {
	env      *tool.Env
	drafts   []*draft
	replaces []string
	bytes    int
}

func preparePatch(ctx context.Context, env *tool.Env, in patchInput) (*tool.Action, error) {
	files, err := patch.Parse(in.Patch)
	if err != nil {
		return nil, err
	}
	if len(files) > MaxPatchFiles {
		return nil, fmt.Errorf("a patch changes at most %d files (MaxPatchFiles): send several", MaxPatchFiles)
	}
	p := &patching{env: env}
	for _, f := range files {
		d, err := p.open(ctx, f.Path, f.Op == patch.Delete || f.MoveTo != "")
		if err != nil {
			return p.refuse(err)
		}
		if err := p.apply(ctx, d, f); err != nil {
			return p.refuse(fmt.Errorf("%s: %w", d.name, err))
		}
	}
	return p.action()
}

// refuse is change.refuse for a patch. That it got as far as one file tells of all those before it.
func (p *patching) refuse(reason error) (*tool.Action, error) {
	reason = fmt.Errorf("no file was changed. %w", reason)
	at := slices.IndexFunc(p.drafts, (*draft).isHidden)
	if at < 0 {
		return nil, reason
	}
	return failing(p.drafts[at].name, p.effects(), reason), nil
}

func (p *patching) effects() (all effect.Effects) {
	for _, d := range p.drafts {
		one := d.effects()
		all.Reads = append(all.Reads, one.Reads...)
		all.Writes = append(all.Writes, one.Writes...)
	}
	return all
}

// open returns the draft of a file. To remove a link must not remove the file that it leads to.
func (p *patching) open(ctx context.Context, path string, removes bool) (*draft, error) {
	c, err := begin(ctx, p.env, path, "")
	if err != nil {
		return nil, err
	}
	c.release() // the bound below stands in, since to hold several could wait for ever
	if info, err := os.Lstat(spelled(absolute(p.env.Roots[0], path))); removes && err == nil && info.Mode()&fs.ModeSymlink != 0 {
		return nil, fmt.Errorf("%s is a link: remove or move it with shell", path)
	}
	if at := slices.IndexFunc(p.drafts, func(d *draft) bool { return d.abs == c.abs }); at >= 0 {
		return p.drafts[at], nil
	}
	p.bytes += len(c.data)
	if p.bytes > MaxEditBytes {
		return nil, fmt.Errorf("the files of this patch are %w, or with several patches", errTooLargeToEdit)
	}
	d := &draft{change: c, after: c.file, present: c.exists, raw: c.data}
	p.drafts = append(p.drafts, d)
	return d, nil
}

func (p *patching) apply(ctx context.Context, d *draft, f patch.File) error {
	switch {
	case f.Op == patch.Add:
		content, err := d.unmask(f.Content)
		if d.present && d.exists {
			p.replaces = append(p.replaces, d.abs)
		}
		d.set(d.after.Rewrite(content))
		return err
	case !d.present:
		return errors.New(`it does not exist: list_files shows what does, and "*** Add File:" makes one`)
	case f.Op == patch.Delete:
		d.present = false
		return nil
	}
	if err := d.update(f.Hunks); err != nil || f.MoveTo == "" {
		return err
	}
	to, err := p.open(ctx, f.MoveTo, true)
	if err != nil || to == d {
		return err
	}
	if to.present && to.exists {
		p.replaces = append(p.replaces, to.abs)
	}
	to.set(d.after)
	to.raw = d.raw
	to.from = d
	to.newMode = d.mode
	d.present = false
	return nil
}

func (d *draft) set(after textfile.File) {
	d.after = after
	d.present = true
	d.raw = nil
}

func (d *draft) update(hunks []patch.Hunk) (err error) {
	if len(hunks) == 0 {
		return nil
	}
	if d.raw != nil && !d.text {
		return textfile.ErrBinary
	}
	for _, h := range hunks {
		for i, line := range h.Lines {
			if h.Lines[i].Text, err = d.unmask(line.Text); err != nil {
				return err
			}
		}
	}
	view := d.after.View()
	spans, notes, err := patch.Apply(view, hunks)
	if miss, ok := errors.AsType[*patch.MissError](err); ok {
		return fmt.Errorf("%w %s%s", err, nearest(view, miss.Lines), howRead(d.after))
	}
	if err != nil {
		return err
	}
	d.set(d.after.Replace(spans...))
	d.notes = append(d.notes, notes...)
	return nil
}

// A step is one file's part in a patch. Its data is nil if the file goes.
type step struct {
	*change
	data []byte
}

func (p *patching) action() (*tool.Action, error) {
	action := &tool.Action{Kind: tool.Edit, Effects: p.effects(), Replaces: p.replaces}
	var writes, removals []step
	var names, reports []string
	for _, d := range p.drafts {
		if !d.present && !d.exists {
			continue
		}
		s, diff, report, err := d.outcome()
		if err != nil {
			return p.refuse(fmt.Errorf("%s: %w", d.name, err))
		}
		if d.present {
			writes = append(writes, s)
		} else {
			removals = append(removals, s)
		}
		action.Diffs = append(action.Diffs, diff)
		names = append(names, d.name)
		reports = append(reports, report)
	}
	action.Title = strings.Join(names, ", ")
	action.Run = func(ctx context.Context, _ effect.Permit, _ io.Writer) (tool.Result, error) {
		if err := ctx.Err(); err != nil {
			return tool.Result{}, err
		}
		// Removals come last, so that a crash in the middle of a move loses nothing.
		if err := takeAll(append(writes, removals...)); err != nil {
			return tool.Result{}, err
		}
		return tool.Result{Text: strings.Join(reports, "\n"), Diffs: action.Diffs}, nil
	}
	return action, nil
}

// outcome returns what is to be done to a file, and what to tell people and the model of that.
func (d *draft) outcome() (_ step, _ tool.Diff, report string, err error) {
	if !d.present {
		gone := textfile.Compare(d.name, &d.file, nil)
		return step{change: d.change}, tool.Diff{Path: d.abs, Unified: gone.Unified, Removed: gone.Removed}, "Removed " + d.name + ".", nil
	}
	data := d.raw
	if data == nil {
		if data, err = encoded(d.after); err != nil {
			return step{}, tool.Diff{}, "", err
		}
	}
	diff := d.diff(d.after)
	report = d.report(d.after, diff, strings.Join(append([]string{""}, d.notes...), " "), true)
	if from := d.from; from != nil {
		report = fmt.Sprintf("Moved %s to %s.", from.name, d.name) + d.changedLines(from.diff(d.after)) + from.syntaxNote(d.after)
	}
	return step{d.change, data}, diff, report, nil
}

// takeAll takes steps in order. If one fails, it takes back those before it.
func takeAll(steps []step) error {
	for i, s := range steps {
		err := s.commit(s.data)
		if err == nil {
			continue
		}
		for _, done := range slices.Backward(steps[:i]) {
			if undoErr := done.takeBack(); undoErr != nil {
				return fmt.Errorf("%w. The patch is partly applied, since %s could not be put back: %w", s.explain(err), done.name, undoErr)
			}
		}
		return fmt.Errorf("%w. No file was changed", s.explain(err))
	}
	return nil
}

func (s step) takeBack() error {
	now := change{place: s.place, data: s.data, exists: s.data != nil, newMode: s.mode}
	if !s.exists {
		return now.commit(nil)
	}
	return now.commit(append([]byte{}, s.change.data...))
}

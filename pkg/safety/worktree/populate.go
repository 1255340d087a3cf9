package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/rootfs"
)

// A copyJob is a file to copy. A tracked one joins the base.
type copyJob struct {
	name    string
	tracked bool
}

// populate copies a survey's extras and some of its tracked files. It replaces nothing.
func (c *Copy) populate(ctx context.Context, v *survey, tracked []string) error {
	jobs := map[string][]copyJob{}
	for _, rel := range v.folders {
		jobs[rel] = nil
	}
	for _, rel := range tracked {
		jobs[path.Dir(rel)] = append(jobs[path.Dir(rel)], copyJob{path.Base(rel), true})
	}
	for _, rel := range v.extras {
		jobs[path.Dir(rel)] = append(jobs[path.Dir(rel)], copyJob{path.Base(rel), false})
	}
	var mu sync.Mutex // guards the base
	addToBase := func(rel string, e entry) {
		mu.Lock()
		defer mu.Unlock()
		c.record.Base[rel] = e
	}
	copying, ctx := errgroup.WithContext(ctx)
	copying.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	const neighbours = 32 // folders that share one descent
	for dirs := range slices.Chunk(slices.Sorted(maps.Keys(jobs)), neighbours) {
		copying.Go(func() error {
			d := descent{Copy: c}
			defer d.leave("")
			for _, dir := range dirs {
				if err := d.fill(ctx, dir, jobs[dir], v.known, addToBase); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return copying.Wait()
}

// A folderPair is one folder in the source and in the copy.
type folderPair struct {
	rel      string
	from, to *os.Root
}

// A descent keeps the folders open that lead to the one it is in, so that the next is only a step away.
type descent struct {
	*Copy
	open []*folderPair
}

// fill copies files of one folder. The content of a tracked one is kept, unless it is known to git.
func (d *descent) fill(ctx context.Context, dir string, files []copyJob, known map[sum]bool, addToBase func(string, entry)) error {
	pair, err := d.enter(dir)
	// The user may have deleted it, or the agent put a file in its place.
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, rootfs.ErrNotFolder) {
		return nil
	}
	if err := cmp.Or(err, checkRoom(d.Tree, 0)); err != nil {
		return err
	}
	for _, j := range files {
		e, err := pair.copy(j.name)
		for again := 0; again < 3 && errors.Is(err, errChanging); again++ { // the user is saving it
			if err = pair.to.Remove(j.name); err == nil {
				e, err = pair.copy(j.name)
			}
		}
		if err == nil && j.tracked && e.hasContent() && !known[e.Sum] {
			_, err = d.put(false, func(out io.Writer) (entry, error) { return read(pair.to, j.name, out) })
		}
		if err := cmp.Or(context.Cause(ctx), err); err != nil {
			return fmt.Errorf("%s: %w", path.Join(dir, j.name), err)
		}
		if j.tracked && e.hasContent() {
			addToBase(path.Join(dir, j.name), e)
		}
	}
	return nil
}

// enter opens a folder of the source, and makes it in the copy. It follows no symlink.
func (d *descent) enter(rel string) (_ *folderPair, err error) {
	d.leave(rel)
	if n := len(d.open); n > 0 && d.open[n-1].rel == rel {
		return d.open[n-1], nil
	}
	from := func() (*os.Root, error) { return os.OpenRoot(d.Source) }
	to := func() (*os.Root, error) { return os.OpenRoot(d.Tree) }
	if rel != "." {
		parent, err := d.enter(path.Dir(rel))
		if err != nil {
			return nil, err
		}
		name := path.Base(rel)
		from = func() (*os.Root, error) { return rootfs.Sub(parent.from, name) }
		to = func() (*os.Root, error) {
			if err := unless(parent.to.Mkdir(name, 0o777), fs.ErrExist); err != nil {
				return nil, err
			}
			return rootfs.Sub(parent.to, name)
		}
	}
	pair := &folderPair{rel: rel}
	if pair.from, err = from(); err != nil {
		return nil, err
	}
	if pair.to, err = to(); err != nil {
		pair.from.Close()
		return nil, err
	}
	d.open = append(d.open, pair)
	return pair, nil
}

// leave closes the folders that do not lead to rel, or with "" all.
func (d *descent) leave(rel string) {
	for n := len(d.open) - 1; n >= 0; n-- {
		last := d.open[n]
		if rel != "" && last.rel == "." || strings.HasPrefix(rel+"/", last.rel+"/") {
			return
		}
		last.from.Close()
		last.to.Close()
		d.open = d.open[:n]
	}
}

// checkRoom refuses to write so many bytes to a disk that they would fill.
func checkRoom(dir string, bytes int64) error {
	free, size, ok := disk.Space(dir)
	if lacking := bytes + min(MinFreeSpace, size/10) - free; ok && lacking > 0 {
		return fault.Limit("the disk is nearly full (worktree.MinFreeSpace); free over %s, or discard other copies", output.Bytes(lacking))
	}
	return nil
}

// copy copies a file or a link. For anything else, and if the name is taken, it returns no entry.
func (p *folderPair) copy(name string) (entry, error) {
	from, info, err := rootfs.Open(p.from, name)
	if errors.Is(err, rootfs.ErrNotRegular) {
		return p.copyLink(name)
	} else if err != nil {
		return entry{}, unless(err, fs.ErrNotExist)
	}
	defer from.Close()
	const large = 16 << 20
	if info.Size() > large {
		if err := checkRoom(p.to.Name(), info.Size()); err != nil {
			return entry{}, err
		}
	}
	to, err := p.to.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return entry{}, unless(err, fs.ErrExist)
	}
	defer to.Close()
	e := entry{Kind: file, Perm: info.Mode().Perm(), Size: info.Size()}
	if e.Sum, err = digest(to, from, e.Size); err != nil {
		return entry{}, err
	}
	// With its time kept, git's index and the user's builds take the file for the one that they know.
	if err := p.to.Chtimes(name, time.Time{}, info.ModTime()); err != nil {
		return entry{}, err
	}
	if info, err = to.Stat(); err != nil {
		return entry{}, err
	}
	// A file that was written a moment ago could be written again with the same times.
	if time.Since(info.ModTime()) > time.Second {
		e.Stamp = stampOf(info, e.Size)
	}
	return e, nil
}

func (p *folderPair) copyLink(name string) (entry, error) {
	var target strings.Builder
	e, err := read(p.from, name, &capped{&target, 1 << 16})
	if err != nil || e.Kind != link {
		return entry{}, err
	}
	if err := p.to.Symlink(target.String(), name); err != nil {
		return entry{}, unless(err, fs.ErrExist)
	}
	return e, nil
}

// unless returns err, unless it is one that is expected.
func unless(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}

package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"

	"github.com/palyra/palyra/pkg/base/rootfs"
	"github.com/palyra/palyra/pkg/base/textfile"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/tool"
)

type writeInput struct {
	Path     string  `json:"path"`
	Content  *string `json:"content"`
	Encoding string  `json:"encoding"`
}

func prepareWrite(ctx context.Context, env *tool.Env, in writeInput) (*tool.Action, error) {
	if in.Content == nil {
		return nil, errors.New(`content is missing: for an empty file, pass ""`)
	}
	if strings.HasSuffix(in.Path, "/") {
		return nil, fmt.Errorf("%s names a folder: name a file, and its folders are made", in.Path)
	}
	c, err := begin(ctx, env, in.Path, in.Encoding)
	if err != nil {
		return nil, err
	}
	defer c.release()
	content, err := c.unmask(*in.Content)
	if err != nil {
		return c.refuse(err)
	}
	action, err := c.action(c.file.Rewrite(content), "", false)
	if err == nil {
		action.Replaces = []string{c.abs}
	}
	return action, err
}

// A change is a file as Prepare found it, on its way to new content.
type change struct {
	place
	env          *tool.Env
	data         []byte
	exists, text bool
	file         textfile.File // empty unless text
	// mode is the file's, and newMode the one that it gets if it has to be made. Either may be nil.
	mode, newMode *fs.FileMode
	// release gives back the memory that was reserved for working the change out.
	release func()
}

var errTooLargeToEdit = fmt.Errorf("over %d MiB (MaxEditBytes): change it with shell", MaxEditBytes>>20)

// begin reads the file that a call would change. The caller owes a release.
func begin(ctx context.Context, env *tool.Env, path, encoding string) (*change, error) {
	p, err := locateForWriting(env, path)
	if err != nil {
		return nil, err
	}
	c := &change{place: p, env: env}
	c.release, err = reserve(ctx, editWeight*min(p.size(), MaxEditBytes))
	if err != nil {
		return nil, err
	}
	if err := c.load(encoding); err != nil {
		c.release()
		return nil, err
	}
	return c, nil
}

func (c *change) load(encoding string) error {
	data, info, err := c.read(MaxEditBytes)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case errors.Is(err, rootfs.ErrTooLarge):
		return c.explain(errTooLargeToEdit)
	case err != nil:
		return c.explain(err)
	case info.Mode()&0o222 == 0:
		return fmt.Errorf("%s is read-only: if it is meant to change, chmod it first", c.name)
	default:
		c.data = data
		c.exists = true
		c.mode = new(info.Mode())
	}
	c.file, err = textfile.DecodeAs(c.data, encoding)
	c.text = err == nil
	if errors.Is(err, textfile.ErrBinary) {
		c.file, err = textfile.DecodeAs(nil, encoding)
	}
	return err
}

func (c *change) unmask(text string) (string, error) {
	if c.env.Unmask == nil {
		return text, nil
	}
	return c.env.Unmask(text, c.file.View())
}

// refuse fails the call for a reason that depends on the file's content. For
// a file that may not be read unasked, the reason waits until the gate has
// let the call through.
func (c *change) refuse(reason error) (*tool.Action, error) {
	reason = fmt.Errorf("%s was not changed: %w", c.name, reason)
	if !c.isHidden() {
		return nil, reason
	}
	return failing(c.name, c.effects(), reason), nil
}

func (c *change) isHidden() bool { return c.exists && hidden(c.env, c.abs) }

func failing(title string, effects effect.Effects, reason error) *tool.Action {
	return &tool.Action{
		Title: title, Kind: tool.Edit, Effects: effects,
		Run: func(context.Context, effect.Permit, io.Writer) (tool.Result, error) { return tool.Result{}, reason },
	}
}

func (c *change) effects() effect.Effects {
	effects := effect.Effects{Writes: []string{c.abs}}
	if c.exists {
		effects.Reads = []string{c.abs}
	}
	return effects
}

// encoded returns a file's bytes, which are never nil.
func encoded(f textfile.File) ([]byte, error) {
	data, err := f.Bytes()
	if len(data) > MaxEditBytes {
		return nil, fmt.Errorf("it would be %w", errTooLargeToEdit)
	}
	if data == nil {
		data = []byte{}
	}
	return data, err
}

func (c *change) action(after textfile.File, note string, showLines bool) (*tool.Action, error) {
	data, err := encoded(after)
	if err != nil {
		return c.refuse(err)
	}
	diffs := []tool.Diff{c.diff(after)}
	report := c.report(after, diffs[0], note, showLines)
	return &tool.Action{
		Title: c.name, Kind: tool.Edit, Effects: c.effects(), Diffs: diffs,
		Run: func(ctx context.Context, _ effect.Permit, _ io.Writer) (tool.Result, error) {
			if err := ctx.Err(); err != nil {
				return tool.Result{}, err
			}
			if err := c.commit(data); err != nil {
				return tool.Result{}, c.explain(err)
			}
			return tool.Result{Text: report, Diffs: diffs}, nil
		},
	}, nil
}

// writing keeps two sessions from both passing the check on one file.
var writing [32]sync.Mutex

// commit gives the file new content or, if data is nil, removes it.
func (c *change) commit(data []byte) error {
	mu := &writing[int(crc32.ChecksumIEEE([]byte(c.abs))%uint32(len(writing)))]
	mu.Lock()
	defer mu.Unlock()
	now, info, err := c.read(MaxEditBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if exists := err == nil; exists != c.exists || !bytes.Equal(now, c.data) {
		return errors.New("it changed after this call was made, so nothing was written: read it again")
	}
	mode := c.newMode
	if c.exists {
		if data != nil && bytes.Equal(now, data) {
			return nil
		}
		mode = new(info.Mode())
	}
	dir, err := rootfs.MakeDir(c.root, filepath.Dir(c.rel))
	if err != nil {
		return err
	}
	defer dir.Close()
	if data == nil {
		return dir.Remove(filepath.Base(c.rel))
	}
	return rootfs.Replace(dir, filepath.Base(c.rel), data, mode)
}

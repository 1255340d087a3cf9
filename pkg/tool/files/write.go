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

	"github.com/palyra/palyra/pkg/rootfs"
	"github.com/palyra/palyra/pkg/textfile"
	"github.com/palyra/palyra/pkg/tool"
)

type writeInput struct {
	Path    string  `json:"path"`
	Content *string `json:"content"`
}

func prepareWrite(_ context.Context, env *tool.Env, in writeInput) (*tool.Action, error) {
	if in.Content == nil {
		return nil, errors.New(`content is missing: for an empty file, pass ""`)
	}
	if strings.HasSuffix(in.Path, "/") {
		return nil, fmt.Errorf("%s names a folder: name a file, and its folders are made", in.Path)
	}
	c, err := begin(env, in.Path)
	if err != nil {
		return nil, err
	}
	content, err := c.unmask(*in.Content)
	if err != nil {
		return c.refuse(err)
	}
	return c.action(c.file.Rewrite(content), "")
}

// A change is a file as Prepare found it, on its way to new content.
type change struct {
	place
	env          *tool.Env
	data         []byte
	exists, text bool
	file         textfile.File // empty unless text
}

var errTooLargeToEdit = fmt.Errorf("over %d MiB (MaxEditBytes): change it with shell", MaxEditBytes>>20)

func begin(env *tool.Env, path string) (*change, error) {
	p, err := locate(env, path, "")
	if err != nil {
		return nil, err
	}
	data, info, err := p.read(MaxEditBytes)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return &change{place: p, env: env}, nil
	case errors.Is(err, rootfs.ErrTooLarge):
		return nil, p.explain(errTooLargeToEdit)
	case err != nil:
		return nil, p.explain(err)
	case info.Mode()&0o222 == 0:
		return nil, fmt.Errorf("%s is read-only: if it is meant to change, chmod it first", p.name)
	}
	c := &change{place: p, env: env, data: data, exists: true}
	c.file, c.text = textfile.Decode(data)
	return c, nil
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
	if !c.exists || !hidden(c.env, c.abs) {
		return nil, reason
	}
	return &tool.Action{
		Title: c.name, Kind: tool.Edit, Effects: c.effects(),
		Run: func(context.Context, tool.Permit, io.Writer) (tool.Result, error) { return tool.Result{}, reason },
	}, nil
}

func (c *change) effects() tool.Effects {
	effects := tool.Effects{Writes: []string{c.abs}}
	if c.exists {
		effects.Reads = []string{c.abs}
	}
	return effects
}

func (c *change) action(after textfile.File, note string) (*tool.Action, error) {
	data, err := after.Bytes()
	if len(data) > MaxEditBytes {
		err = fmt.Errorf("it would be %w", errTooLargeToEdit)
	}
	if err != nil {
		return c.refuse(err)
	}
	before, verb := &c.file, "Changed"
	if !c.exists {
		before, verb = nil, "Created"
	}
	d := textfile.Compare(c.name, before, &after)
	diffs := []tool.Diff{{Path: c.abs, Unified: d.Unified, Added: d.Added, Removed: d.Removed, Created: !c.exists}}
	return &tool.Action{
		Title: c.name, Kind: tool.Edit, Effects: c.effects(), Diffs: diffs,
		Run: func(ctx context.Context, _ tool.Permit, _ io.Writer) (tool.Result, error) {
			if err := ctx.Err(); err != nil {
				return tool.Result{}, err
			}
			if err := c.commit(data); err != nil {
				return tool.Result{}, c.explain(err)
			}
			return tool.Result{Text: fmt.Sprintf("%s %s (+%d -%d).%s", verb, c.name, d.Added, d.Removed, note), Diffs: diffs}, nil
		},
	}, nil
}

// writing keeps two sessions from both passing the check on one file.
var writing [32]sync.Mutex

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
	var mode *fs.FileMode
	if c.exists {
		if bytes.Equal(now, data) {
			return nil
		}
		mode = new(info.Mode())
	}
	dir, err := rootfs.MakeDir(c.root, filepath.Dir(c.rel))
	if err != nil {
		return err
	}
	defer dir.Close()
	return rootfs.Replace(dir, filepath.Base(c.rel), data, mode)
}

package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/palyra/palyra/pkg/base/rootfs"
	"github.com/palyra/palyra/pkg/base/textfile"
)

// Diff shows a change. It holds the files' own text, secrets included, and
// must be redacted before it is shown.
type Diff struct {
	// Unified is in unified format. It is empty if only line endings, the encoding
	// or the mode differ, if Binary, and past MaxDiffTotal.
	Unified        string
	Added, Removed int
	// Binary means that a side is not text, or is too large to compare.
	Binary bool
	// OldMode and NewMode hold the type and permissions; zero for an absent side.
	OldMode, NewMode fs.FileMode
}

// A differ makes diffs until they add up to MaxDiffTotal.
type differ struct {
	ctx   context.Context
	s     *Store
	spent int
}

// A side of a diff has its content in a blob, or else at path, if that is set.
type side struct {
	state
	path string
}

var errNoContent = errors.New("the content is nowhere")

func (d *differ) diff(it *item, from, to side) (Diff, error) {
	diff := Diff{OldMode: from.fileMode(), NewMode: to.fileMode()}
	unchanged := from.keeping == untouched || to.keeping == untouched || from.kind == to.kind && from.sameContent(to.state)
	if d.spent >= MaxDiffTotal || unchanged || !from.hasContent() && !to.hasContent() {
		return diff, context.Cause(d.ctx)
	}
	var texts [2]*textfile.File
	for i, each := range []side{from, to} {
		if !each.hasContent() {
			continue
		}
		data, err := d.load(each)
		switch {
		case errors.Is(err, errNoContent):
			return diff, nil
		case errors.Is(err, rootfs.ErrTooLarge):
			diff.Binary = true
			return diff, nil
		case err != nil:
			return diff, fmt.Errorf("%s: %w", it.path(), err)
		}
		text, ok := textfile.Decode(data)
		if diff.Binary = !ok; diff.Binary {
			return diff, nil
		}
		texts[i] = &text
	}
	name, _ := rootfs.Rel(it.root, it.path())
	text := textfile.CompareUpTo(MaxDiffTotal, string([]rune(name)), texts[0], texts[1])
	diff.Unified, diff.Added, diff.Removed = text.Unified, text.Added, text.Removed
	d.spent += len(text.Unified)
	return diff, context.Cause(d.ctx)
}

func (d *differ) load(from side) ([]byte, error) {
	if from.size > MaxDiffFileBytes {
		return nil, rootfs.ErrTooLarge
	}
	var content boundedBuffer
	if from.hasBlob() || from.hashed() && d.s.blobs.Size(from.sum) > 0 {
		err := d.s.blobs.Read(d.ctx, from.sum, &content)
		return content.data.Bytes(), err
	}
	if from.path == "" {
		return nil, errNoContent
	}
	r, err := openContent(from.path, from.kind)
	if err != nil {
		return nil, errNoContent
	}
	defer r.Close()
	_, err = io.Copy(&content, r)
	return content.data.Bytes(), err
}

// boundedBuffer refuses to hold more than MaxDiffFileBytes.
type boundedBuffer struct{ data bytes.Buffer }

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.data.Len()+len(p) > MaxDiffFileBytes {
		return 0, rootfs.ErrTooLarge
	}
	return b.data.Write(p)
}

package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/text"
)

// These repeat the daemon's limits, so that a file is refused when it is chosen and not when it is sent.
const (
	mostAttachments     = 20
	mostAttachmentBytes = 20 << 20
)

// path returns a typed path on this machine. It may be quoted, as terminals quote a dropped file.
func (c *Chat) path(typed string) string {
	path := home.ExpandTilde(strings.Trim(typed, `"'`))
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(c.Workspace, path)
}

// Attach adds to what goes with the next prompt, in place of anything of the same name.
func (c *Chat) Attach(a *v1.Attachment) error {
	others := slices.DeleteFunc(slices.Clone(c.Attachments), func(b *v1.Attachment) bool { return b.Name == a.Name })
	if len(others) >= mostAttachments {
		return fault.Limit("a prompt takes %d attachments (artifact.MaxCount); `/attach clear` removes them", mostAttachments)
	}
	c.Attachments = append(others, a)
	return nil
}

// AttachFile attaches a file of this machine.
func (c *Chat) AttachFile(name string) error {
	path := c.path(name)
	info, err := os.Stat(path)
	switch {
	case err != nil || !info.Mode().IsRegular():
		return fault.Invalid("%s is not a file that can be attached; check the path", name)
	case info.Size() > mostAttachmentBytes:
		return fault.Limit("%s is larger than %d MiB (artifact.MaxBytes); name it in the prompt instead", name, mostAttachmentBytes>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return c.Attach(&v1.Attachment{Name: text.Valid(Relative(c.Workspace, path)), Data: data})
}

// AttachChanges attaches what has changed in the files since a checkpoint.
func (c *Chat) AttachChanges(ctx context.Context, checkpoint Choice) error {
	all, err := c.Client.Sessions().ListChanges(ctx, &v1.ListChangesRequest{Session: c.Session, Checkpoint: checkpoint.Args, PageSize: MaxListed})
	if err != nil {
		return err
	}
	body := fmt.Sprintf("Changes since the checkpoint %q:\n\n%s", checkpoint.Name, cmp.Or(c.Describe(all.Changes...), "None."))
	return c.Attach(&v1.Attachment{Name: "changes since " + text.Line(checkpoint.Name, 30), Data: []byte(body)})
}

func (c *Chat) attach(_ context.Context, name string) (Result, error) {
	switch name {
	case "":
	case "clear":
		c.Attachments = nil
	default:
		if err := c.AttachFile(name); err != nil {
			return Result{}, err
		}
	}
	return listed(c.Attachments, nil, "Nothing is attached.", func(a *v1.Attachment) string { return text.Code(a.Name) + " goes with the next prompt." })
}

// export never replaces a file, and leaves none behind if it fails.
func (c *Chat) export(ctx context.Context, name string) (Result, error) {
	path, format := c.path(cmp.Or(name, "palyra-"+c.Session+".md")), v1.ExportFormat_EXPORT_FORMAT_MARKDOWN
	if strings.EqualFold(filepath.Ext(path), ".json") {
		format = v1.ExportFormat_EXPORT_FORMAT_JSON
	}
	stream, err := c.Client.Sessions().ExportSession(ctx, &v1.ExportSessionRequest{Session: c.Session, Format: format})
	if err != nil {
		return Result{}, err
	}
	defer stream.Close()
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return Result{}, fault.Exists("%s exists already; give /export another name", path)
	} else if err != nil {
		return Result{}, err
	}
	for err == nil && stream.Receive() {
		_, err = f.WriteString(stream.Msg().Text)
	}
	if err := errors.Join(err, stream.Err(), f.Close()); err != nil {
		_ = os.Remove(path)
		return Result{}, err
	}
	return said("Saved as %s.", text.Code(Relative(c.Workspace, path)))
}

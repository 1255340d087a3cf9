package artifact

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/document"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/base/text"
)

// Opaque is the media type of an attachment that no model reads, such as an archive. A model is told where it is.
const Opaque = "application/octet-stream"

// Keeper checks the files that enter a conversation, so that a provider never has
// to reject one, and stores them as artifacts.
type Keeper struct {
	Artifacts Store
	Redactor  *redact.Redactor
}

// Keep checks attachments, and returns them with artifacts in place of data.
// Text, and a document's text, is stored as UTF-8, with its secrets masked. An image is stored as it is, beside the copies that models get.
// Any other file is stored as it is.
func (k Keeper) Keep(ctx context.Context, session ids.ID, all []*v1.Attachment) ([]*v1.Attachment, error) {
	if len(all) > MaxCount {
		return nil, fault.Limit("there are more than %d attachments (artifact.MaxCount); send fewer, or put the files in the workspace", MaxCount)
	}
	var kept []*v1.Attachment
	for _, a := range all {
		name := text.Line(k.Redactor.String(cmp.Or(a.Name, a.Artifact, "attachment")), 200)
		data, err := k.content(session, a)
		if err != nil {
			return nil, err
		}
		mediaType, data, err := k.check(ctx, name, data)
		if err != nil {
			return nil, err
		}
		stored, err := k.put(session, name, mediaType, data)
		if err != nil {
			return nil, err
		}
		kept = append(kept, stored)
	}
	return kept, nil
}

// KeepImage is Keep for an image in a tool's result.
func (k Keeper) KeepImage(session ids.ID, name string, data []byte) (*v1.Attachment, error) {
	if len(data) > MaxBytes || !IsImage(data) {
		return nil, fault.Invalid("%s is not a PNG, JPEG, GIF or WebP image of up to %d MiB (artifact.MaxBytes)", name, MaxBytes>>20)
	}
	return k.put(session, name, http.DetectContentType(data), data)
}

func (k Keeper) put(session ids.ID, name, mediaType string, data []byte) (_ *v1.Attachment, err error) {
	var copies [][]byte
	if IsImage(data) {
		if copies, err = scale(name, data); err != nil {
			return nil, err
		}
	}
	stored := &v1.Attachment{Name: name, MediaType: mediaType}
	if stored.Artifact, err = k.Artifacts.Put(session, name, data); err != nil {
		return nil, err
	}
	return stored, k.Artifacts.putCopies(session, stored.Artifact, copies)
}

func (k Keeper) content(session ids.ID, a *v1.Attachment) ([]byte, error) {
	if a.Artifact == "" || len(a.Data) > 0 {
		return a.Data, nil
	}
	f, err := k.Artifacts.Open(session, a.Artifact)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, MaxBytes+1))
}

func (k Keeper) check(ctx context.Context, name string, data []byte) (mediaType string, _ []byte, _ error) {
	if len(data) > MaxBytes {
		return "", nil, fault.Limit("%s is larger than %d MiB (artifact.MaxBytes); put it in the workspace and name it in the prompt", name, MaxBytes>>20)
	}
	mediaType = http.DetectContentType(data)
	if IsImage(data) {
		return mediaType, data, nil
	}
	if document.KindOf(data) != "" {
		read, err := document.Read(ctx, name, data, document.Span{})
		return "text/plain", []byte(k.Redactor.String(read.Markdown)), err
	}
	body := text.Decode(data)
	masked := k.Redactor.String(body)
	switch {
	case !strings.Contains(body, "\x00"):
		return "text/plain", []byte(masked), nil
	case masked != body:
		return "", nil, fault.Invalid("%s holds a secret, and is not text in which that could be masked; put it in the workspace and name it in the prompt", name)
	}
	return Opaque, data, nil
}

// Package attach checks the files that enter a conversation, so that a provider
// never has to reject one, and stores them as artifacts.
package attach

import (
	"bytes"
	"cmp"
	"image"
	_ "image/gif"  // for image.DecodeConfig
	_ "image/jpeg" // likewise
	_ "image/png"  // likewise
	"io"
	"net/http"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/artifact"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/redact"
	"github.com/palyra/palyra/pkg/text"
)

// Keeper stores attachments.
type Keeper struct {
	Artifacts artifact.Store
	Redactor  *redact.Redactor
}

// Keep checks attachments, and returns them with artifacts in place of data.
// Text is stored as UTF-8, with its secrets masked.
func (k Keeper) Keep(session ids.ID, all []*v1.Attachment) ([]*v1.Attachment, error) {
	if len(all) > MaxCount {
		return nil, fault.Limit("there are more than %d attachments (attach.MaxCount); send fewer, or put the files in the workspace", MaxCount)
	}
	var kept []*v1.Attachment
	for _, a := range all {
		name := text.Line(k.Redactor.String(cmp.Or(a.Name, a.Artifact, "attachment")), 200)
		data, err := k.content(session, a)
		if err != nil {
			return nil, err
		}
		stored := &v1.Attachment{Name: name}
		if stored.MediaType, data, err = k.check(name, data); err != nil {
			return nil, err
		}
		if stored.Artifact, err = k.Artifacts.Put(session, name, data); err != nil {
			return nil, err
		}
		kept = append(kept, stored)
	}
	return kept, nil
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

func (k Keeper) check(name string, data []byte) (mediaType string, _ []byte, _ error) {
	if len(data) > MaxBytes {
		return "", nil, fault.Limit("%s is larger than %d MiB (attach.MaxBytes); put it in the workspace and name it in the prompt", name, MaxBytes>>20)
	}
	switch mediaType = http.DetectContentType(data); mediaType {
	case "image/webp":
		return mediaType, data, nil
	case "image/png", "image/jpeg", "image/gif":
		size, _, err := image.DecodeConfig(bytes.NewReader(data))
		if err != nil {
			return "", nil, fault.Invalid("the image %s is damaged (%v); save it again", name, err)
		}
		if max(size.Width, size.Height) > MaxImageSide {
			return "", nil, fault.Limit("the image %s has a side of more than %d pixels (attach.MaxImageSide); scale it down", name, MaxImageSide)
		}
		return mediaType, data, nil
	}
	body := text.Decode(data)
	if mediaType == "application/pdf" || strings.Contains(body, "\x00") {
		return "", nil, fault.Invalid("%s is neither text nor a PNG, JPEG, GIF or WebP image; put it in the workspace and name it in the prompt", name)
	}
	return "text/plain", []byte(k.Redactor.String(body)), nil
}

package history

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/model"
	"github.com/palyra/palyra/pkg/store/artifact"
)

// attachment returns what a model gets of a file. It is read once for a view, so callers must not change it.
func (v *View) attachment(a *v1.Attachment) []model.Part {
	key := a.Name + "/" + a.Artifact
	if _, cached := v.files[key]; !cached {
		v.files[key] = v.readAttachment(a)
	}
	return v.files[key]
}

func (v *View) readAttachment(a *v1.Attachment) []model.Part {
	path := filepath.Join(v.source.Artifacts.Dir(v.session), a.Artifact)
	if a.MediaType == artifact.Opaque {
		return []model.Part{{Text: fmt.Sprintf("[The attachment %q is not in a form that you can read, but commands can. It is read-only, at %s]", a.Name, path)}}
	}
	data, err := v.source.Artifacts.Read(v.session, a.Artifact)
	if err != nil {
		return []model.Part{{Text: fmt.Sprintf("[The attachment %q is no longer on disk.]", a.Name)}}
	}
	if strings.HasPrefix(a.MediaType, "image/") {
		return v.image(a, data, path)
	}
	body := string(data[:min(len(data), MaxInlineAttachmentBytes+1)])
	if len(data) > MaxInlineAttachmentBytes {
		body = fmt.Sprintf("%s\n[Cut here. Read the rest of its %d bytes in %s]",
			text.Head(body, MaxInlineAttachmentBytes), len(data), path)
	}
	return []model.Part{{Text: fmt.Sprintf("<attachment name=%q>\n%s\n</attachment>", a.Name, body)}}
}

func (v *View) image(a *v1.Attachment, original []byte, path string) (parts []model.Part) {
	images, change, err := v.source.Artifacts.ForModel(v.session, a.Artifact, original)
	if err != nil {
		return []model.Part{{Text: fmt.Sprintf("[An image was left out: %v]", err)}}
	}
	if change != "" {
		parts = append(parts, model.Part{Text: fmt.Sprintf("[%s The original is %s]", change, path)})
	}
	for _, data := range images {
		image := &model.Image{MediaType: http.DetectContentType(data), Data: data}
		parts = append(parts, model.Part{Kind: model.ImagePart, Image: image})
	}
	return parts
}

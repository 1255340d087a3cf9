package journal

import (
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/redact"
)

// MaskWith has events masked as they are read. They were masked before they were stored, but a secret
// may have become known since, and nothing rewrites an event. Call MaskWith before anything is read.
func (j *Journal) MaskWith(r *redact.Redactor) { j.redactor = r }

// Mask masks a record that is shown beside events, such as a session with its title.
func (j *Journal) Mask(m proto.Message) (changed bool) {
	return j.redactor != nil && j.redactor.Message(m.ProtoReflect(), func(field protoreflect.FieldDescriptor) bool {
		return field.Name() == "input" || field.Name() == "replay"
	})
}

// MaskText masks text that was taken from events earlier.
func (j *Journal) MaskText(text string) string {
	if j.redactor == nil {
		return text
	}
	return j.redactor.String(text)
}

// mask takes an event with the bytes that it was stored as.
func (j *Journal) mask(e *v1.JournalEvent, body []byte) {
	if j.redactor == nil || !j.redactor.Holds(body) || !j.Mask(e) {
		return
	}
	for _, part := range e.GetMessage().GetParts() {
		if part.GetThinking() != "" {
			part.Replay = "" // with its signature, it would go back to the provider as it was written
		}
	}
}

package history

import (
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/model"
	"github.com/palyra/palyra/pkg/store/artifact"
)

func TestALongAttachmentIsCutAndTheModelToldWhereItIs(t *testing.T) {
	v := &View{session: ids.New(), files: map[string][]model.Part{}}
	v.source = Source{Artifacts: artifact.Store{Root: t.TempDir()}}
	for past, wantCut := range []bool{false, true} {
		name, err := v.source.Artifacts.Put(v.session, "log", []byte(strings.Repeat("z", MaxInlineAttachmentBytes+past)))
		if err != nil {
			t.Fatal(err)
		}
		got := v.attachment(&v1.Attachment{Artifact: name})[0].Text
		if strings.Contains(got, name) != wantCut || !strings.Contains(got, strings.Repeat("z", MaxInlineAttachmentBytes)+"\n") {
			t.Errorf("%d bytes past the limit gave …%q", past, got[len(got)-200:])
		}
	}
}

package history

import (
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
)

func TestALongAttachmentIsCutAndTheModelToldWhereItIs(t *testing.T) {
	for past := range 2 {
		v := &View{session: "S", files: map[string][]byte{"a": []byte(strings.Repeat("x", MaxInlineAttachmentBytes-1+past) + "!")}}
		got := v.attachment(&v1.Attachment{Artifact: "a"}).Text
		if strings.Contains(got, "x!") != (past == 0) || strings.Contains(got, "Read the rest") != (past == 1) {
			t.Errorf("%d past the limit, it ends %q", past, got[len(got)-100:])
		}
	}
}

package files

import (
	"bytes"
	"image"
	"image/png"
	"strings"
	"testing"

	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/store/artifact"
)

func TestALongMatchingLineIsCut(t *testing.T) {
	line := "hit" + strings.Repeat("x", MaxLineBytes-len("hit"))
	got := setup(t, "f", line+"\n"+line+"x\n").ok("search_files", args{"pattern": "hit"})
	if !strings.Contains(got, "1:"+line+"\n") || !strings.Contains(got, "2:"+line+"…") {
		t.Errorf("got %q", got)
	}
}

func TestFilesExactlyAtTheirLimitsAreTaken(t *testing.T) {
	pt.Slow(t, "it reads 100 MiB")
	var wide bytes.Buffer
	must(t, png.Encode(&wide, image.NewGray(image.Rect(0, 0, 8000, 1))))
	b := setup(t, "image", wide.String()+strings.Repeat("x", artifact.MaxBytes-wide.Len()),
		"read", strings.Repeat("fifteen letters\n", MaxReadBytes/16), "edit", strings.Repeat("fifteen letters\n", MaxEditBytes/16-1)+"the last of them")
	b.ok("read_file", args{"path": "image"})
	b.ok("read_file", args{"path": "read"})
	b.ok("edit_file", edit("edit", "last", "LAST"))
	b.fails("edit_file", edit("edit", "LAST", "final"), "MaxEditBytes")
}

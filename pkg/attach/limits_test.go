package attach

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"strings"
	"testing"
)

// Pitfall 2.
func TestAnImageThatAProviderWouldRejectIsRefusedOnEntry(t *testing.T) {
	for height, want := range map[int]string{MaxImageSide: "image/png<nil>", MaxImageSide + 1: "attach.MaxImageSide"} {
		var file bytes.Buffer
		_ = png.Encode(&file, image.NewGray(image.Rect(0, 0, 1, height)))
		if kind, _, err := (Keeper{}).check("a.png", file.Bytes()); !strings.Contains(fmt.Sprint(kind, err), want) {
			t.Errorf("a height of %d gave %q, %v", height, kind, err)
		}
		if _, _, err := (Keeper{}).check("a.png", file.Bytes()[:20]); !strings.Contains(fmt.Sprint(err), "damaged") {
			t.Errorf("half an image gave %v", err)
		}
	}
}

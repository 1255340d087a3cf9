package artifact

import (
	"bytes"
	"image"
	"image/png"
	"slices"
	"testing"
)

func FuzzAWrongChecksumOutsideThePixelsDoesNoHarm(f *testing.F) {
	var file bytes.Buffer
	if err := png.Encode(&file, image.NewGray(image.Rect(0, 0, 2, 2))); err != nil {
		f.Fatal(err)
	}
	f.Add([]byte("a profile"))
	f.Fuzz(func(t *testing.T, content []byte) {
		const afterHeader = 33
		content = content[:min(len(content), 255)]
		chunk := slices.Concat([]byte{0, 0, 0, byte(len(content))}, []byte("iCCP"), content, []byte("none"))
		if _, err := scale("a.png", slices.Insert(slices.Clone(file.Bytes()), afterHeader, chunk...)); err != nil {
			t.Error(err)
		}
		if _, err := scale("cut.png", slices.Concat(file.Bytes()[:afterHeader], content[:min(len(content), 20)])); err == nil {
			t.Error("an image without pixels was taken")
		}
	})
}

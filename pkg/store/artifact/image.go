package artifact

import (
	"fmt"
	"image"
	_ "image/gif"
	"net/http"
	"path/filepath"
	"slices"

	_ "golang.org/x/image/webp"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
)

// IsImage reports whether a file is a PNG, JPEG, GIF or WebP image. It goes by content, as providers do.
func IsImage(data []byte) bool {
	return slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, http.DetectContentType(data))
}

// ImageSize reads an image's width and height, as it is seen, without decoding it. It refuses one with too many pixels.
func ImageSize(name string, data []byte) (image.Point, error) {
	config, _, err := image.DecodeConfig(pixelsOf(data))
	size := image.Pt(config.Width, config.Height)
	switch {
	case err != nil:
		return size, errDamaged(name, err)
	case size.X < 1 || size.Y < 1:
		return size, fault.Invalid("the image %s has no pixels; save it again", name)
	case int64(size.X)*int64(size.Y) > MaxImagePixels:
		return size, fault.Limit("the image %s has more than %d million pixels (artifact.MaxImagePixels); "+
			"scale it down", name, MaxImagePixels/1_000_000)
	}
	return orientationOf(data).size(size), nil
}

func errDamaged(name string, cause error) error {
	return fault.Invalid("the image %s is damaged, or of a rare kind (%v); save it again as PNG or JPEG", name, cause)
}

// fitsEveryProvider reports whether an image can go to a model as it is. A GIF cannot, as some refuse an animation.
func fitsEveryProvider(data []byte, size image.Point) bool {
	small := max(size.X, size.Y) <= MaxImageSide && len(data) <= MaxImageBytes
	return small && http.DetectContentType(data) != "image/gif"
}

// ForModel returns what a model gets of the image that is stored under name: the original, or else its scaled
// copies. change says how those differ, if that could matter to the model. Copies are made as an image enters a
// session. Here they are made only if they are missing, as in a session from before Palyra scaled images.
func (s Store) ForModel(session ids.ID, name string, original []byte) (images [][]byte, change string, err error) {
	size, err := ImageSize(name, original)
	if err != nil {
		return nil, "", err
	}
	if fitsEveryProvider(original, size) {
		return [][]byte{original}, "", nil
	}

	plan := layoutFor(size)
	for i := range plan.parts {
		if data, err := s.Read(session, copyName(name, i)); err == nil {
			images = append(images, data)
		}
	}
	if len(images) < len(plan.parts) {
		if images, err = scale(name, original); err != nil {
			return nil, "", err
		}
		_ = s.putCopies(session, name, images) // without room for them, they are made again next time
	}
	return images, plan.describe(size), nil
}

func copyName(original string, part int) string { return fmt.Sprintf("%s.scaled-%d", original, part+1) }

func (s Store) putCopies(session ids.ID, original string, copies [][]byte) error {
	for i, data := range copies {
		if err := disk.Write(filepath.Join(s.Dir(session), copyName(original, i)), data, 0o600); err != nil {
			return err
		}
	}
	return nil
}

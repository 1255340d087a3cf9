package files

import (
	"bytes"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"

	"golang.org/x/image/webp"

	"github.com/palyra/palyra/pkg/tool"
)

// A format is a kind of image that providers accept.
type format struct {
	mediaType string
	config    func(io.Reader) (image.Config, error)
	decode    func(io.Reader) (image.Image, error)
}

// imageFormat goes by content, as providers do, and not by the file's name.
func imageFormat(data []byte) *format {
	has := func(at int, magic string) bool { return len(data) > at && bytes.HasPrefix(data[at:], []byte(magic)) }
	switch {
	case has(0, "\x89PNG\r\n\x1a\n"):
		return &format{"image/png", png.DecodeConfig, png.Decode}
	case has(0, "\xff\xd8\xff"):
		return &format{"image/jpeg", jpeg.DecodeConfig, jpeg.Decode}
	case has(0, "GIF87a"), has(0, "GIF89a"):
		return &format{"image/gif", gif.DecodeConfig, gif.Decode}
	case has(0, "RIFF") && has(8, "WEBP"):
		return &format{"image/webp", webp.DecodeConfig, webp.Decode}
	}
	return nil
}

func (f *format) read(name string, data []byte) (tool.Result, error) {
	img, size, err := f.validate(data)
	if err != nil {
		return tool.Result{}, fmt.Errorf("%s cannot be shown: %w", name, err)
	}
	text := fmt.Sprintf("Image %s, %dx%d.", name, size.Width, size.Height)
	return tool.Result{Text: text, Images: []tool.Image{img}}, nil
}

// validate decodes the whole image: a provider that refuses one refuses every
// later request of the session too.
func (f *format) validate(data []byte) (img tool.Image, size image.Config, err error) {
	errTooLarge := fmt.Errorf("it is over %d bytes (MaxImageBytes): make a smaller copy and read that", MaxImageBytes)
	if len(data) > MaxImageBytes {
		return img, size, errTooLarge
	}
	if size, err = f.config(bytes.NewReader(data)); err != nil {
		return img, size, fmt.Errorf("it is damaged: %w", err)
	}
	if max(size.Width, size.Height) > MaxImageSide || min(size.Width, size.Height) < 1 {
		return img, size, fmt.Errorf("it is %dx%d, and a side must be 1 to %d pixels (MaxImageSide): make a smaller copy and read that", size.Width, size.Height, MaxImageSide)
	}
	decoded, err := f.decode(bytes.NewReader(data))
	if err != nil {
		return img, size, fmt.Errorf("it is damaged: %w", err)
	}
	if f.mediaType != "image/gif" {
		return tool.Image{MediaType: f.mediaType, Data: data}, size, nil
	}
	// Some providers refuse an animation, so a GIF goes as its first frame.
	var frame bytes.Buffer
	if err = png.Encode(&frame, decoded); err == nil && frame.Len() > MaxImageBytes {
		err = errTooLarge
	}
	return tool.Image{MediaType: "image/png", Data: frame.Bytes()}, size, err
}

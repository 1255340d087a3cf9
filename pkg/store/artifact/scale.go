package artifact

import (
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"sync"

	"golang.org/x/image/draw"
)

const (
	// An image is a long page if it is this many times as high as it is wide, which no phone's screen is.
	// Scaled as a whole, its text would be too small to read.
	longPageRatio = 2.3
	// partHeight is under what providers scale down further, and parts overlap so that no line of text is only halved.
	partHeight  = 1500
	partOverlap = 60
	// A PNG keeps text sharp. One larger than this is a photograph, which a JPEG holds as well in far less.
	mostPNGBytes = 1 << 20
)

// layout is how an image is shown to a model.
type layout struct {
	// size is that of the whole image once scaled, and parts are the pieces of that.
	size  image.Point
	parts []image.Rectangle
}

func layoutFor(size image.Point) layout {
	long := size.Y > MaxImageSide && float64(size.Y) > longPageRatio*float64(size.X)
	side := max(size.X, size.Y)
	if long {
		side = size.X
	}
	l := layout{size: size}
	if side > MaxImageSide {
		factor := float64(MaxImageSide) / float64(side)
		l.size = image.Pt(max(1, int(float64(size.X)*factor+0.5)), max(1, int(float64(size.Y)*factor+0.5)))
	}
	if !long {
		l.parts = []image.Rectangle{{Max: l.size}}
		return l
	}
	for top := 0; top+partOverlap < l.size.Y && len(l.parts) < MaxImageParts; top += partHeight - partOverlap {
		l.parts = append(l.parts, image.Rect(0, top, l.size.X, min(top+partHeight, l.size.Y)))
	}
	return l
}

func (l layout) describe(original image.Point) string {
	if l.size == original && len(l.parts) == 1 {
		return ""
	}
	said := fmt.Sprintf("This image has %dx%d pixels.", original.X, original.Y)
	if l.size != original {
		said += fmt.Sprintf(" It is scaled to %dx%d.", l.size.X, l.size.Y)
	}
	if len(l.parts) > 1 {
		said += fmt.Sprintf(" It comes in %d parts, from the top down, which overlap a little.", len(l.parts))
	}
	if rest := l.size.Y - l.parts[len(l.parts)-1].Max.Y; rest > 0 {
		said += fmt.Sprintf(" Its last %d rows are left out (artifact.MaxImageParts).", rest)
	}
	return said
}

// decoding lets one image be decoded at a time, since the largest takes hundreds of megabytes.
var decoding sync.Mutex

// scale returns the copies that models get of an image, or none if they get the original. It decodes even that
// one, because a provider that refuses an image refuses every later request of the session too.
func scale(name string, data []byte) (copies [][]byte, _ error) {
	size, err := ImageSize(name, data)
	if err != nil {
		return nil, err
	}
	decoding.Lock()
	defer decoding.Unlock()
	whole, format, err := image.Decode(pixelsOf(data))
	if err != nil {
		return nil, errDamaged(name, err)
	}
	if fitsEveryProvider(data, size) {
		return nil, nil
	}

	plan, turn := layoutFor(size), orientationOf(data)
	scaled := turn.apply(shrink(whole, turn.size(plan.size)))
	for _, part := range plan.parts {
		encoded, err := encode(scaled.SubImage(part), format == "jpeg")
		if err != nil {
			return nil, fmt.Errorf("scale the image %s: %w", name, err)
		}
		copies = append(copies, encoded)
	}
	return copies, nil
}

// shrink goes by halves, each of which averages four pixels. That keeps thin lines nearly as well as one of draw's
// kernels, whose buffer for a large image would take half a gigabyte.
func shrink(from image.Image, size image.Point) *image.RGBA {
	for {
		now := from.Bounds().Size()
		to := image.NewRGBA(image.Rect(0, 0, max(size.X, now.X/2), max(size.Y, now.Y/2)))
		draw.ApproxBiLinear.Scale(to, to.Rect, from, from.Bounds(), draw.Src, nil)
		if to.Rect.Size() == size {
			return to
		}
		from = to
	}
}

func encode(part image.Image, isPhoto bool) ([]byte, error) {
	var file bytes.Buffer
	if !isPhoto {
		if err := png.Encode(&file, part); err != nil || file.Len() <= mostPNGBytes {
			return file.Bytes(), err
		}
	}
	// A JPEG has no transparency, and would show it as black.
	flat := image.NewRGBA(part.Bounds())
	draw.Draw(flat, flat.Rect, image.White, image.Point{}, draw.Src)
	draw.Draw(flat, flat.Rect, part, flat.Rect.Min, draw.Over)
	for quality := 85; ; quality /= 2 {
		file.Reset()
		err := jpeg.Encode(&file, flat, &jpeg.Options{Quality: quality})
		if err != nil || file.Len() <= MaxImageBytes || quality < 10 {
			return file.Bytes(), err
		}
	}
}

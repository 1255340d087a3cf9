package artifact

import (
	"bytes"
	"encoding/binary"
	"image"

	"golang.org/x/image/draw"
	"golang.org/x/image/math/f64"
)

// orientation is the Exif tag by which a camera says how it was held. A scaled copy has no such tag, so its
// pixels are turned instead. Values from 2 to 8 call for that.
type orientation uint16

// orientationOf reads the tag of a JPEG file, or returns zero.
func orientationOf(file []byte) orientation {
	const (
		searched  = 128 << 10 // the Exif segment is among the first, and has 64 KiB at most
		entrySize = 12
		tag       = 0x0112
	)
	_, exif, found := bytes.Cut(file[:min(len(file), searched)], []byte("Exif\x00\x00"))
	if !found || len(exif) < 8 || !bytes.HasPrefix(file, []byte("\xff\xd8")) {
		return 0
	}
	var order binary.ByteOrder = binary.BigEndian
	if exif[0] == 'I' {
		order = binary.LittleEndian
	}
	directory := exif[min(uint32(len(exif)), order.Uint32(exif[4:])):]
	if len(directory) < 2 {
		return 0
	}
	entries := directory[2:]
	for left := order.Uint16(directory); left > 0 && len(entries) >= entrySize; left-- {
		if order.Uint16(entries) == tag {
			return orientation(order.Uint16(entries[8:]))
		}
		entries = entries[entrySize:]
	}
	return 0
}

// size returns the size that an image has once it is turned.
func (o orientation) size(stored image.Point) image.Point {
	if o >= 5 && o <= 8 {
		return image.Pt(stored.Y, stored.X)
	}
	return stored
}

func (o orientation) apply(stored *image.RGBA) *image.RGBA {
	w, h := float64(stored.Rect.Dx()), float64(stored.Rect.Dy())
	move, turned := map[orientation]f64.Aff3{
		2: {-1, 0, w, 0, 1, 0},
		3: {-1, 0, w, 0, -1, h},
		4: {1, 0, 0, 0, -1, h},
		5: {0, 1, 0, 1, 0, 0},
		6: {0, -1, h, 1, 0, 0},
		7: {0, -1, h, -1, 0, w},
		8: {0, 1, 0, -1, 0, w},
	}[o]
	if !turned {
		return stored
	}
	upright := image.NewRGBA(image.Rectangle{Max: o.size(stored.Rect.Size())})
	draw.NearestNeighbor.Transform(upright, move, stored, stored.Rect, draw.Src, nil)
	return upright
}

package artifact

import (
	"bytes"
	"encoding/binary"
	"io"
)

// pixelsOf returns an image file for a decoder. Of a PNG it leaves out the chunks that hold no
// pixels, such as a colour profile. Viewers and providers pass over a wrong checksum in one of
// those, and Go's decoder would refuse the image.
func pixelsOf(data []byte) io.Reader {
	const (
		signature = "\x89PNG\r\n\x1a\n"
		frame     = 12 // a chunk's length, type and checksum
	)
	rest, isPNG := bytes.CutPrefix(data, []byte(signature))
	if !isPNG {
		return bytes.NewReader(data)
	}
	kept := append(make([]byte, 0, len(data)), signature...)
	for len(rest) >= frame {
		size := min(frame+int64(binary.BigEndian.Uint32(rest)), int64(len(rest)))
		if kind := rest[4:8]; kind[0] < 'a' || string(kind) == "tRNS" {
			kept = append(kept, rest[:size]...)
		}
		rest = rest[size:]
	}
	return bytes.NewReader(kept)
}

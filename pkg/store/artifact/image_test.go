package artifact

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/redact"
)

func pngOf(m image.Image) []byte {
	var file bytes.Buffer
	_ = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, m)
	return file.Bytes()
}

func blank(width, height int) []byte { return pngOf(image.NewGray(image.Rect(0, 0, width, height))) }

// enter keeps a file, checks that the original is kept too, and returns what a model gets.
func enter(t *testing.T, file []byte) (images []image.Image, change string) {
	t.Helper()
	k, session := Keeper{Artifacts: Store{Root: t.TempDir()}, Redactor: redact.New()}, ids.New()
	kept, err := k.Keep(t.Context(), session, []*v1.Attachment{{Name: "a", Data: file}})
	if err != nil {
		t.Fatal(err)
	}
	name := kept[0].Artifact
	if original, _ := k.Artifacts.Read(session, name); !bytes.Equal(original, file) {
		t.Error("the original is not kept")
	}
	first := filepath.Join(k.Artifacts.Dir(session), copyName(name, 0))
	onEntry, _ := os.ReadFile(first)
	_ = os.Remove(first) // as in a session of 0.1.0

	files, change, err := k.Artifacts.ForModel(session, name, file)
	if err != nil || !bytes.Equal(files[0], file) && !bytes.Equal(files[0], onEntry) {
		t.Fatalf("the model gets neither the original nor the copy that was made on entry: %v", err)
	}
	for _, data := range files {
		m, format, err := image.Decode(bytes.NewReader(data))
		if err != nil || len(data) > MaxImageBytes || format == "gif" {
			t.Fatalf("the model gets a %s of %d bytes: %v", format, len(data), err)
		}
		images = append(images, m)
	}
	return images, change
}

// Pitfall 2.
func TestAnImageIsScaledToWhatEveryProviderTakes(t *testing.T) {
	noise := image.NewRGBA(image.Rect(0, 0, 1400, 1000))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	var animation bytes.Buffer
	_ = gif.Encode(&animation, image.NewGray(image.Rect(0, 0, 3, 2)), nil)
	for name, c := range map[string]struct {
		file        []byte
		sizes, says string
	}{
		"at the limit":    {blank(MaxImageSide, 9), "(2000,9)", ""},
		"a screenshot":    {blank(2560, 1440), "(2000,1125)", "scaled to 2000x1125"},
		"a phone's":       {blank(1170, 2532), "(924,2000)", "1170x2532"},
		"a strip":         {blank(20000, 2), "(2000,1)", "scaled"},
		"too many bytes":  {pngOf(noise), "(1400,1000)", ""},
		"a GIF":           {animation.Bytes(), "(3,2)", ""},
		"a long page":     {blank(1280, 4000), "(1280,1500)(1280,1500)(1280,1120)", "3 parts"},
		"an endless page": {blank(10, 30000), strings.Repeat("(10,1500)", MaxImageParts), "last 12660 rows are left out"},
	} {
		images, change := enter(t, c.file)
		sizes := ""
		for _, m := range images {
			sizes += m.Bounds().Size().String()
		}
		if sizes != c.sizes || !strings.Contains(change, c.says) || (change == "") != (c.says == "") {
			t.Errorf("%s: got %s and %q, want %s and %q", name, sizes, change, c.sizes, c.says)
		}
	}
}

func TestALongPageKeepsEveryPixelOfItsText(t *testing.T) {
	page := image.NewGray(image.Rect(0, 0, 800, 3000))
	page.SetGray(5, 2990, color.Gray{Y: 255})
	parts, _ := enter(t, pngOf(page))
	last := parts[len(parts)-1]
	if got := color.GrayModel.Convert(last.At(5, last.Bounds().Dy()-10)); got != (color.Gray{Y: 255}) {
		t.Errorf("a dot near the bottom became %v", got)
	}
}

func exifJPEG(m image.Image, turn byte) []byte {
	var file bytes.Buffer
	_ = jpeg.Encode(&file, m, nil)
	exif := "Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00" + string(turn) + "\x00\x00"
	return append([]byte("\xff\xd8\xff\xe1\x00"+string(byte(len(exif)+2))+exif), file.Bytes()[2:]...)
}

func TestAPhotoStaysUpright(t *testing.T) {
	stored := image.NewGray(image.Rect(0, 0, 2200, 1100))
	for i := range 100 * 100 {
		stored.SetGray(i%100, i/100, color.Gray{Y: 255}) // the top left corner
	}
	for turn, corner := range map[byte]image.Point{1: {9, 9}, 3: {1990, 990}, 6: {990, 9}, 8: {9, 1990}} {
		images, _ := enter(t, exifJPEG(stored, turn))
		if r, _, _, _ := images[0].At(corner.X, corner.Y).RGBA(); r < 0xf000 {
			t.Errorf("orientation %d: the corner is not at %v of %v", turn, corner, images[0].Bounds())
		}
	}
}

func TestAnImageThatCannotBeScaledIsRefusedOnEntry(t *testing.T) {
	huge := blank(1, 1)
	binary.BigEndian.PutUint32(huge[16:], MaxImagePixels+1)
	binary.BigEndian.PutUint32(huge[29:], crc32.ChecksumIEEE(huge[12:29]))
	small := blank(50, 50)
	for want, file := range map[string][]byte{"MaxImagePixels": huge, "damaged": small[:len(small)-20]} {
		if _, err := scale("a.png", file); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzOrientationOnlyEverSwapsTheSides(f *testing.F) {
	f.Add(exifJPEG(image.NewGray(image.Rect(0, 0, 2, 1)), 6))
	f.Add([]byte("\xff\xd8Exif\x00\x00II*\x00\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, file []byte) {
		turn := orientationOf(file)
		got := turn.apply(image.NewRGBA(image.Rect(0, 0, 2, 1))).Rect.Size()
		if got != turn.size(image.Pt(2, 1)) || got.X*got.Y != 2 {
			t.Errorf("orientation %d gave the size %v", turn, got)
		}
	})
}

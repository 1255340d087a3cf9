package reader

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/palyra/palyra/pkg/base/document"
)

// archive is an Office file: XML parts in a zip.
type archive struct {
	parts map[string]*zip.File
	// unpacked counts the parts that were opened. Package zip fails one that is larger than it says.
	unpacked uint64
}

func openArchive(data []byte) (*archive, error) {
	r, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	a := &archive{parts: map[string]*zip.File{}}
	for _, f := range r.File {
		a.parts[strings.ToLower(f.Name)] = f
	}
	return a, nil
}

func (a *archive) has(name string) bool { return a.parts[strings.ToLower(name)] != nil }

// walk gives visit each token of a part. visit may use the decoder to take a whole element.
func (a *archive) walk(name string, visit func(*xml.Decoder, xml.Token) error) error {
	f := a.parts[strings.ToLower(name)]
	if f == nil {
		return fmt.Errorf("it lacks its part %s", name)
	}
	if a.unpacked += min(f.UncompressedSize64, document.MaxUnpackedBytes+1); a.unpacked > document.MaxUnpackedBytes {
		return refusal(fmt.Sprintf("unpacks to more than %d MiB (document.MaxUnpackedBytes); split it", document.MaxUnpackedBytes>>20))
	}
	part, err := f.Open()
	if err != nil {
		return err
	}
	defer part.Close()
	d := xml.NewDecoder(part)
	d.CharsetReader = charset.NewReaderLabel
	for depth := 0; depth <= maxDepth; {
		token, err := d.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		before := d.InputOffset()
		if err := visit(d, token); err != nil {
			return err
		}
		if _, opens := token.(xml.StartElement); opens && d.InputOffset() == before {
			depth++
		} else if _, closes := token.(xml.EndElement); closes {
			depth--
		}
	}
	return errors.New("its XML is nested too deeply")
}

// maxDepth is far more than any real file's, and keeps the decoder's stack of open elements small.
const maxDepth = 1000

// each decodes the elements of a part that have a name. A part that is not there has none.
func each[T any](a *archive, part, element string, visit func(T) error) error {
	if !a.has(part) {
		return nil
	}
	return a.walk(part, func(d *xml.Decoder, token xml.Token) error {
		start, ok := token.(xml.StartElement)
		if !ok || start.Name.Local != element {
			return nil
		}
		var value T
		if err := d.DecodeElement(&value, &start); err != nil {
			return err
		}
		return visit(value)
	})
}

type relation struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
	Mode   string `xml:"TargetMode,attr"`
}

// relations returns what a part refers to, by id. The target of one inside the archive is its part's name.
func (a *archive) relations(part string) (map[string]relation, error) {
	dir, file := path.Split(part)
	all := map[string]relation{}
	return all, each(a, dir+"_rels/"+file+".rels", "Relationship", func(r relation) error {
		if whole, absolute := strings.CutPrefix(r.Target, "/"); absolute {
			r.Target = whole
		} else if r.Mode != "External" {
			r.Target = path.Join(dir, r.Target)
		}
		all[r.ID] = r
		return nil
	})
}

func attribute(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// tableRow returns cells as a line of a Markdown table.
func tableRow(cells []string) string {
	var b strings.Builder
	for _, cell := range cells {
		b.WriteString("| " + strings.ReplaceAll(strings.Join(strings.Fields(cell), " "), "|", `\|`) + " ")
	}
	return b.String() + "|\n"
}

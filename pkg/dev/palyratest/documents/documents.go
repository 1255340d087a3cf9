// Package documents makes small PDF, Word and Excel files for tests.
package documents

import (
	"archive/zip"
	"bytes"
	"compress/zlib"
	"fmt"
	"slices"
	"strings"
)

// PDF returns a file with a page for each text. Its words are placed one by one with no spaces, as TeX does.
func PDF(pages ...string) string {
	var streams []string
	for _, text := range pages {
		stream := "BT /F 10 Tf 12 TL 40 800 Td"
		for line := range slices.Chunk(strings.Fields(text), 12) {
			stream += " [(" + strings.Join(line, ") -400 (") + ")] TJ T*"
		}
		streams = append(streams, stream+" ET")
	}
	return assemble("", streams...)
}

// SwollenPDF returns a small file whose one page unpacks to so many bytes.
func SwollenPDF(size int) string {
	var packed bytes.Buffer
	w, _ := zlib.NewWriterLevel(&packed, zlib.BestSpeed)
	for spaces := bytes.Repeat([]byte(" "), 1<<20); size > 0; size -= len(spaces) {
		_, _ = w.Write(spaces)
	}
	_ = w.Close()
	return assemble("/Filter/FlateDecode", packed.String())
}

func assemble(filter string, streams ...string) string {
	objects := []string{"<</Type/Catalog/Pages 2 0 R>>", "", "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"}
	var kids string
	for _, stream := range streams {
		objects = append(objects, fmt.Sprintf("<</Length %d%s>>\nstream\n%s\nendstream", len(stream), filter, stream),
			fmt.Sprintf("<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources<</Font<</F 3 0 R>>>>/Contents %d 0 R>>", len(objects)+1))
		kids += fmt.Sprintf("%d 0 R ", len(objects))
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/Count %d/Kids[%s]>>", len(streams), kids)
	file, table := "%PDF-1.4\n", fmt.Sprintf("xref\n0 %d\n0000000000 65535 f \n", len(objects)+1)
	for i, object := range objects {
		table += fmt.Sprintf("%010d 00000 n \n", len(file))
		file += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Sprintf("%s%strailer\n<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n", file, table, len(objects)+1, len(file))
}

// Zip returns an archive, from pairs of a name and its content.
func Zip(pairs ...string) string {
	var file bytes.Buffer
	w := zip.NewWriter(&file)
	for pair := range slices.Chunk(pairs, 2) {
		part, _ := w.Create(pair[0]) // a buffer takes everything
		_, _ = part.Write([]byte(pair[1]))
	}
	_ = w.Close()
	return file.String()
}

// Word returns a file with this XML as its body, and more parts as Zip takes them.
func Word(body string, parts ...string) string {
	return Zip(append([]string{"word/document.xml", `<w:document xmlns:w="urn:w"><w:body>` + body + `</w:body></w:document>`}, parts...)...)
}

// Excel returns a file whose one sheet, Costs, has this XML as its rows. settings goes at the start of the workbook.
func Excel(settings, rows string, parts ...string) string {
	return Zip(append([]string{
		"xl/workbook.xml", `<workbook xmlns:r="urn:r">` + settings + `<sheets><sheet name="Costs" sheetId="7" r:id="one"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels", `<Relationships><Relationship Id="one" Target="worksheets/sheet1.xml"/></Relationships>`,
		"xl/worksheets/sheet1.xml", `<worksheet><sheetData>` + rows + `</sheetData></worksheet>`,
	}, parts...)...)
}

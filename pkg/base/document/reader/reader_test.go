package reader

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/palyra/palyra/pkg/base/document"
	"github.com/palyra/palyra/pkg/dev/palyratest/documents"
)

func TestMain(m *testing.M) {
	Run()
	os.Exit(m.Run())
}

const wordBody = `<w:p><w:pPr><w:pStyle w:val="Nadpis2"/><w:tabs><w:tab w:pos="9"/></w:tabs></w:pPr><w:r><w:t>Plan</w:t></w:r></w:p>
<w:p><w:r><w:t xml:space="preserve">Pay </w:t></w:r><w:del><w:r><w:delText>ten</w:delText></w:r></w:del><w:ins><w:r><w:t>twen</w:t></w:r></w:ins>
<w:r><w:t>ty</w:t><w:footnoteReference w:id="2"/><w:instrText>PAGE</w:instrText></w:r></w:p>
<w:p><w:pPr><w:numPr/></w:pPr><w:hyperlink r:id="l"><w:r><w:t>terms</w:t></w:r></w:hyperlink></w:p>
<w:tbl><w:tr><w:tc><w:p><w:r><w:t>a|b</w:t></w:r></w:p><w:p><w:r><w:t>c</w:t></w:r></w:p></w:tc><w:tc><w:p/></w:tc></w:tr></w:tbl>`

func TestAWordFileReadsAsItsAuthorSeesIt(t *testing.T) {
	got := answer([]byte(documents.Word(wordBody,
		"word/styles.xml", `<styles><style styleId="Nadpis2"><name val="heading 2"/></style></styles>`,
		"word/_rels/document.xml.rels", `<Relationships><Relationship Id="l" Target="https://example.com/t" TargetMode="External"/></Relationships>`,
		"word/footnotes.xml", `<footnotes><footnote type="separator" id="0"><p/></footnote><footnote id="2"><p><r><t>Net.</t></r></p></footnote></footnotes>`,
	)), document.Order{})
	const want = "## Plan\n\nPay twenty[footnote 2]\n\n- terms <https://example.com/t>\n\n| a\\|b c |  |\n\n[footnote 2] Net.\n"
	if got.Markdown != want {
		t.Errorf("got %+v, want %q", got, want)
	}
}

func TestWordsThatAreRaisedOrStruckOutAreMarked(t *testing.T) {
	run := func(look, words string) string { return "<r><rPr>" + look + "</rPr><t>" + words + "</t></r>" }
	const raised = `<vertAlign val="superscript"/>`
	body := "<p><pPr><rPr><strike/></rPr></pPr>" + run("", "10") + run(raised, "3") + run(`<strike val="0"/>`, " cost ") +
		run("<strike/>", "1") + run("<dstrike/>", "00") + run("<rPrChange><rPr><strike/></rPr></rPrChange>", " 80 a m") + run(raised, "2") + "</p>"
	const want = "10^(3) cost ~~100~~ 80 a m^(2)\n"
	if got := answer([]byte(documents.Word(body)), document.Order{}); got.Markdown != want {
		t.Errorf("got %+v, want %q", got, want)
	}
}

const wordNumbering = `<numbering>
<abstractNum abstractNumId="1">
<lvl ilvl="0"><start val="1"/><numFmt val="upperRoman"/><lvlText val="Part %1"/><pStyle val="H1"/></lvl>
<lvl ilvl="1"><start val="1"/><numFmt val="decimal"/><lvlText val="%1.%2"/><pStyle val="Clause"/><isLgl/></lvl>
<lvl ilvl="2"><start val="26"/><numFmt val="lowerLetter"/><lvlText val="(%3)"/></lvl></abstractNum>
<abstractNum abstractNumId="2"><lvl ilvl="0"><numFmt val="bullet"/><lvlText val="o"/></lvl></abstractNum>
<num numId="1"><abstractNumId val="1"/></num><num numId="2"><abstractNumId val="2"/></num>
<num numId="3"><abstractNumId val="1"/><lvlOverride ilvl="0"><startOverride val="14"/></lvlOverride></num></numbering>`

func TestWordsItemsHaveTheirNumbersAndCellsTheirColumns(t *testing.T) {
	const styles = `<styles><style styleId="H1"><name val="heading 1"/><pPr><numPr><numId val="1"/></numPr></pPr></style>
<style styleId="Clause"><pPr><numPr><numId val="1"/></numPr></pPr></style><style styleId="Fine"><basedOn val="Clause"/></style>
<style styleId="Loop"><basedOn val="Loop"/></style></styles>`
	item := func(list, level int) string {
		return fmt.Sprintf(`<numPr><ilvl val="%d"/><numId val="%d"/></numPr>`, level, list)
	}
	var body, want string
	for _, c := range [][2]string{
		{`<pStyle val="H1"/>`, "# Part I x"}, {`<pStyle val="Clause"/>`, "1.1 x"}, {item(1, 2), "(z) x"}, {item(2, 0), "- x"}, {item(1, 2), "(aa) x"},
		{`<pStyle val="Clause"/><rPr><del/></rPr>`, ""}, {`<pStyle val="Fine"/>`, "1.2 x"}, {item(1, 2), "(z) x"},
		{`<pStyle val="H1"/>` + item(0, 0), "# x"}, {`<pStyle val="Loop"/>`, "x"}, {`<pStyle val="H1"/>`, "# Part II x"}, {`<pStyle val="Clause"/>`, "2.1 x"},
		{item(3, 0), "Part XIV x"}, {item(3, 0), "Part XV x"},
	} {
		if c[1] == "" {
			body += "<p><pPr>" + c[0] + "</pPr></p>"
			continue
		}
		body += "<p><pPr>" + c[0] + "</pPr><r><t>x</t></r></p>"
		want += c[1] + "\n\n"
	}
	body += `<tbl><tr><tc><tcPr><gridSpan val="2"/></tcPr><p><t>Total</t></p></tc><tc><p><t>9</t></p></tc></tr>
<tr><trPr><gridBefore val="2"/></trPr><tc><p><t>8</t></p></tc></tr></tbl>`
	want += "| Total |  | 9 |\n|  |  | 8 |\n"
	if got := answer([]byte(documents.Word(body, "word/styles.xml", styles, "word/numbering.xml", wordNumbering)), document.Order{}); got.Markdown != want {
		t.Errorf("got %+v, want %q", got, want)
	}
}

const excelRows = `<row r="2"><c r="A2" t="s"><v>0</v></c><c r="C2" t="inlineStr"><is><r><t>in</t></r><r><t>line</t></r></is></c></row><row r="3"><c r="A3" s="1"/></row>
<row><c s="1"><v>46023.5</v></c><c s="2"><v>0.075</v></c><c s="3"><v>1.5</v></c><c s="4"><v>0.30000000000000004</v></c>
<c t="b"><v>1</v></c><c><f>A1+1</f></c><c t="e"><f>1/0</f><v>#DIV/0!</v></c><c s="5"><v>501</v></c></row>`

func TestAnExcelFileKeepsPlacesDatesAndNumbers(t *testing.T) {
	for settings, date := range map[string]string{"": "2026-01-01 12:00:00", `<workbookPr date1904="1"/>`: "2030-01-02 12:00:00"} {
		got := answer([]byte(documents.Excel(settings, excelRows,
			"xl/sharedStrings.xml", `<sst><si><r><t>東</t></r><r><t>京</t></r><rPh><t>とう</t></rPh></si></sst>`,
			"xl/styles.xml", `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="[h]:mm"/><numFmt numFmtId="165" formatCode="[Red]0.0 &quot;days&quot;"/><numFmt numFmtId="166" formatCode="00000"/></numFmts>
			<cellXfs><xf numFmtId="0"/><xf numFmtId="22"/><xf numFmtId="10"/><xf numFmtId="164"/><xf numFmtId="165"/><xf numFmtId="166"/></cellXfs></styleSheet>`,
		)), document.Order{})
		want := "## Sheet Costs\n\n| 2 | 東京 |  | inline |\n| 4 | " + date + " | 7.5% | 36:00:00 | 0.3 | TRUE | =A1+1 | #DIV/0! | 00501 |\n"
		if got.Markdown != want {
			t.Errorf("got %+v, want %q", got, want)
		}
	}
}

func TestADamagedOrHugeDocumentIsRefusedByItsCause(t *testing.T) {
	whole := documents.Word(wordBody)
	long := `<sst><si><t>` + strings.Repeat("x", 1<<20) + `</t></si></sst>`
	cases := map[string]string{
		whole[:len(whole)/2]:                                          "is damaged",
		documents.Word("<w:p><w:t>cut off"):                           "is damaged",
		documents.Word(strings.Repeat("<a>", 2*maxDepth)):             "nested too deeply",
		documents.Excel("", `<row><c t="s"><v>9</v></c></row>`):       "is damaged",
		documents.Excel("", `<row><c r="ZZZZZZ1"><v>9</v></c></row>`): "too many columns",
		documents.Excel("", "<row>"+strings.Repeat(`<c t="s"><v>0</v></c>`, 17)+"</row>", "xl/sharedStrings.xml", long): "document.MaxTextBytes",
		"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1":               "save it as .docx or .xlsx",
		"%PDF-" + strings.Repeat(" ", document.MaxBytes): "document.MaxBytes",
	}
	if !testing.Short() {
		cases[documents.Word(strings.Repeat(" ", document.MaxUnpackedBytes))] = "document.MaxUnpackedBytes"
	}
	for file, want := range cases {
		if _, err := document.Read(t.Context(), "the file", []byte(file), document.Span{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.60q: got %v, want %q", file, err, want)
		}
	}
}

func FuzzAnyPartsGiveTextOrARefusal(f *testing.F) {
	f.Add(wordBody)
	f.Add(excelRows)
	f.Add(wordNumbering + `<p><numPr><ilvl val="2"/><numId val="3"/></numPr><t>x</t></p>`)
	f.Add(`<w:tc><w:tr><w:hyperlink/></w:tr></w:tc>`)
	f.Fuzz(func(t *testing.T, part string) {
		for _, file := range []string{documents.Word(part, "word/styles.xml", part, "word/numbering.xml", part), documents.Excel("", part, "xl/styles.xml", part)} {
			if got := answer([]byte(file), document.Order{}); (got.Markdown == "") == (got.Refusal == "") {
				t.Errorf("got %+v", got)
			}
		}
	})
}

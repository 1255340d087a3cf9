package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/palyra/palyra/pkg/base/document"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/dev/palyratest/documents"
)

func TestDocumentsAreReadWhereverTheyComeIn(t *testing.T) {
	t.Parallel()
	pt.Slow(t, "it compiles the PDF reader")
	pages := []string{"The lease ends in March", ""}
	for i := range 10 {
		pages = append(pages, strings.Repeat(fmt.Sprintf("clause%d ", i), 500))
	}
	lease := documents.PDF(pages...)
	h, model := pt.WithModel(t, bridgeScript(nil))
	call := func(tool, input string) string {
		return h.OK("agent", "run", "--approval-mode", "allow", "call "+tool+" "+input)
	}
	h.Write("docs/lease.pdf", lease)
	h.Write("docs/cut.pdf", lease[:40])
	h.Write("docs/memo.docx", documents.Word(`<w:p><w:r><w:t>The boiler is serviced yearly</w:t></w:r></w:p>`))
	h.Write("docs/costs.xlsx", documents.Excel("", `<row><c t="str"><v>insulation</v></c><c><v>950</v></c></row>`))

	first := call("read_file", `{"path":"docs/lease.pdf"}`)
	contains(t, "a PDF", first, "## Page 1\n\nThe lease ends in March", "## Page 2\n\n[This page has no text", "[Pages 1-9 of 12. Go on with page=10.]")
	rest := call("read_file", `{"path":"docs/lease.pdf","page":10}`)
	contains(t, "its rest", rest, "## Page 10\n\nclause7 clause7", "## Page 12")
	lacks(t, "its rest", rest, "clause6", "Go on")
	contains(t, "past its end", call("read_file", `{"path":"docs/lease.pdf","page":13}`), "its last is 12")
	contains(t, "a damaged one", call("read_file", `{"path":"docs/cut.pdf"}`), "docs/cut.pdf is damaged")
	h.Write("swollen.pdf", documents.SwollenPDF(document.MaxPDFMemoryBytes))
	contains(t, "a huge one", call("read_file", `{"path":"swollen.pdf"}`), "document.MaxPDFMemoryBytes")
	contains(t, "a workbook", call("read_file", `{"path":"docs/costs.xlsx"}`), "| 1 | insulation | 950 |")

	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, lease) }))
	defer site.Close()
	fetched := call("web_fetch", `{"url":"`+site.URL+`","allow_private":true,"page":3}`)
	if contains(t, "a fetched PDF", fetched, "## Page 3\n\nclause0", "untrusted", "Go on with page=10"); len(fetched) > 30<<10 {
		t.Errorf("it has %d bytes, which is well past web.MaxPDFTextBytes", len(fetched))
	}

	h.OK("agent", "run", "--attach", "docs/memo.docx", "--attach", "docs/lease.pdf", "Sum these up")
	contains(t, "the prompt", lastRequestTo(model).LastUserText, "The boiler is serviced yearly", "ends in March", "clause9")
	h.Fails(2, "cut.pdf is damaged", "agent", "run", "--attach", "docs/cut.pdf", "Sum this up")

	h.Write("docs/page.html", "<title>Roof</title><script>secret()</script><p>The gutter leaks")
	h.Write("docs/meters.csv", "meter,reading\ngas,4711\n")
	h.Write("docs/garden.md", "---\ntags: [plants, Home]\naliases:\n  - Yard\n---\nPrune the quince #spring `#notatag`\n")
	h.Write("docs/photo.jpg", "\xff\xd8")
	imported := h.Run("memory", "import", "docs")
	contains(t, "the import", imported.Stderr, "Files skipped: 2", "cut.pdf is damaged", "photo.jpg")
	for query, want := range map[string]string{
		"lease March": "Page 1", "boiler": "serviced", "insulation": "950", "gutter": "leaks", "4711": "meter,reading", "Yard": "quince",
	} {
		contains(t, query, h.OK("memory", "search", "-n", "1", query), want)
	}
	garden := h.OK("memory", "export", "--tag", "plants", "--tag", "home", "--tag", "spring")
	contains(t, "the note", garden, "Prune the quince")
	lacks(t, "the note", garden, "---", "tags:", `"notatag"`)
}

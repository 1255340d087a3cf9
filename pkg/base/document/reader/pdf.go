package reader

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"

	"github.com/klippa-app/go-pdfium"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/palyra/palyra/pkg/base/document"
)

const wasmPageBytes = 64 << 10

// startPDFium starts PDFium as WebAssembly, where it sees no file and no network. It lives until the process ends.
func startPDFium(cacheDir string) (pdfium.Pdfium, error) {
	config := wazero.NewRuntimeConfig().
		WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
		WithMemoryLimitPages(document.MaxPDFMemoryBytes / wasmPageBytes)
	if cacheDir != "" {
		if cache, err := wazero.NewCompilationCacheWithDir(cacheDir); err == nil { // without one it is only slower
			config = config.WithCompilationCache(cache)
		}
	}
	pool, err := webassembly.Init(webassembly.Config{
		Context:  experimental.WithCompilationWorkers(context.Background(), runtime.GOMAXPROCS(0)),
		MaxTotal: 1, RuntimeConfig: config, Stdout: io.Discard, Stderr: io.Discard,
		FSConfig: wazero.NewFSConfig(), // left out, it would be the whole disk
	})
	if err != nil {
		return nil, err
	}
	return pool.GetInstance(document.Timeout)
}

func readPDF(data []byte, order document.Order) (document.Text, error) {
	pdf, err := startPDFium(order.Cache)
	if err != nil {
		return document.Text{}, refusal(fmt.Sprintf("was not read, since the PDF reader did not start (%v); delete %s and try again", err, order.Cache))
	}
	opened, err := pdf.OpenDocument(&requests.OpenDocument{File: &data})
	if errors.Is(err, pdferrors.ErrPassword) {
		return document.Text{}, refusal("has a password; save a copy that has none")
	} else if err != nil {
		return document.Text{}, err
	}
	count, err := pdf.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: opened.Document})
	if err != nil {
		return document.Text{}, err
	}
	t := document.Text{First: max(order.Page, 1), Pages: count.PageCount}
	if t.First > t.Pages {
		return t, refusal(fmt.Sprintf("has no page %d: its last is %d", t.First, t.Pages))
	}
	var all strings.Builder
	for number := t.First; number <= t.Pages; number++ {
		found, err := pdf.GetPageText(&requests.GetPageText{Page: requests.Page{ByIndex: &requests.PageByIndex{Document: opened.Document, Index: number - 1}}})
		if err != nil {
			return t, refusal(fmt.Sprintf("is damaged at page %d, or needs more than %d MiB there (document.MaxPDFMemoryBytes); "+
				"get it again, or read from the next page", number, document.MaxPDFMemoryBytes>>20))
		}
		page := fmt.Sprintf("## Page %d\n\n%s\n\n", number, pageText(found.Text))
		if order.Bytes > 0 && number > t.First && all.Len()+len(page) > order.Bytes {
			break
		}
		if all.WriteString(page); all.Len() > document.MaxTextBytes {
			return t, errTooLong
		}
		t.Last = number
	}
	t.Markdown = all.String()
	return t, nil
}

// pageText joins the words that PDFium marks as split by a hyphen at a line's end.
func pageText(raw string) string {
	clean := strings.TrimSpace(strings.NewReplacer("\r\n", "\n", "\x02", "", "\ufffe", "", "\x00", "").Replace(raw))
	if clean == "" {
		return "[This page has no text. It may be a scan, and pictures are not read.]"
	}
	return clean
}

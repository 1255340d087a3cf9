package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/output"
)

func screenshotPage(ctx context.Context, b browse) error {
	extension := strings.ToLower(filepath.Ext(b.String("file")))
	res, err := b.Client.Browser().Screenshot(ctx, &v1.ScreenshotRequest{SessionId: b.id, FullPage: b.Bool("full-page"), Jpeg: extension == ".jpg" || extension == ".jpeg"})
	if err != nil {
		return err
	}
	return b.save("screenshot.png", res.Image)
}

func printPage(ctx context.Context, b browse) error {
	res, err := b.Client.Browser().ExportPdf(ctx, &v1.ExportPdfRequest{SessionId: b.id})
	if err != nil {
		return err
	}
	return b.save("page.pdf", res.Pdf)
}

func saveDownload(ctx context.Context, b browse) error {
	number, err := strconv.ParseInt(b.args[0], 10, 32)
	if err != nil {
		return fault.Invalid("%q is not a download's number, such as 1", b.args[0])
	}
	res, err := b.Client.Browser().GetDownload(ctx, &v1.GetDownloadRequest{SessionId: b.id, Number: int32(number)})
	if err != nil {
		return err
	}
	return b.save(cmp.Or(strings.TrimLeft(filepath.Base(res.Download.Name), "."), "download"), res.Data)
}

// save writes to --file, or else to a file like name that does not exist yet.
func (b browse) save(name string, content []byte) error {
	path := b.String("file")
	for n, free := 1, name; path == ""; n++ {
		if _, err := os.Lstat(free); errors.Is(err, fs.ErrNotExist) {
			path = free
		} else if err != nil {
			return err
		}
		free = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(name, filepath.Ext(name)), n+1, filepath.Ext(name))
	}
	if err := os.WriteFile(path, content, 0o666); err != nil {
		return err
	}
	return output.Value(b.Printer, map[string]string{"file": path}, func(out *output.Stream) { out.Linef(output.Plain, "%s", path) })
}

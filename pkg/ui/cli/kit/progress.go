package kit

import (
	"fmt"
	"strings"

	"connectrpc.com/connect"

	"github.com/palyra/palyra/pkg/base/output"
)

// ProgressBar is redrawn at a terminal, and elsewhere printed at each tenth.
type ProgressBar struct {
	To    *output.Stream
	Label string
	began bool
	tenth int64
}

// Show draws nothing for work that is over before it is first reported.
func (b *ProgressBar) Show(done, total int64) {
	if total <= 0 || done >= total && !b.began {
		return
	}
	const width = 24
	filled := int(width * min(done, total) / total)
	line := fmt.Sprintf("%s [%s%s] %3d%%", b.Label, strings.Repeat("#", filled), strings.Repeat(" ", width-filled), 100*done/total)
	if b.To.Terminal {
		fmt.Fprintf(b.To.Raw, "\r%s", line)
	} else if !b.began || 10*done/total > b.tenth {
		b.To.Linef(output.Plain, "%s", line)
	}
	b.began, b.tenth = true, 10*done/total
}

// End finishes the line of a bar that was drawn.
func (b *ProgressBar) End() {
	if b.began && b.To.Terminal {
		b.To.Print(output.Plain, "\n")
	}
}

// download is a report of how far a download has got.
type download[T any] interface {
	*T
	GetDoneBytes() int64
	GetTotalBytes() int64
}

// ShowDownload draws a bar from a stream of reports until that ends. The size follows the label.
func ShowDownload[T any, P download[T]](c *Call, label string, stream *connect.ServerStreamForClient[T]) error {
	defer stream.Close()
	bar := ProgressBar{To: c.Err}
	defer bar.End()
	for stream.Receive() {
		report := P(stream.Msg())
		bar.Label = label + " " + output.Bytes(report.GetTotalBytes())
		bar.Show(report.GetDoneBytes(), report.GetTotalBytes())
	}
	return stream.Err()
}

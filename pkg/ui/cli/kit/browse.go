package kit

import (
	"cmp"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"rsc.io/qr"

	"github.com/palyra/palyra/pkg/base/output"
)

// Browse opens a URL in the user's browser, which BROWSER may name. The browser is theirs, and outlives this process.
func Browse(url string) error {
	usual := cmp.Or(map[string]string{"darwin": "open", "windows": "explorer"}[runtime.GOOS], "xdg-open")
	for _, opener := range []string{os.Getenv("BROWSER"), usual} {
		if cmd := exec.Command(opener, url); cmd.Start() == nil {
			return cmd.Process.Release()
		}
	}
	return exec.ErrNotFound
}

// DrawQRCode draws text as a QR code, two rows of it to a line. Where there is
// no colour, it takes the background to be dark.
func DrawQRCode(out *output.Stream, text string) {
	const margin, whiteOnBlack = 4, "38;5;231;48;5;16"
	code, err := qr.Encode(text, qr.L)
	if err != nil {
		return // it is too long for one, and is printed beside it anyway
	}
	blocks := map[[2]bool]string{{false, false}: "█", {false, true}: "▀", {true, false}: "▄", {true, true}: " "}
	for y := -margin; y < code.Size+margin; y += 2 {
		var line strings.Builder
		for x := -margin; x < code.Size+margin; x++ {
			line.WriteString(blocks[[2]bool{code.Black(x, y), code.Black(x, y+1)}])
		}
		out.Linef(whiteOnBlack, "%s", line.String())
	}
}

package cli

import (
	"fmt"
	"strings"

	"github.com/palyra/palyra/pkg/output"
)

// progressBar is redrawn at a terminal, and elsewhere printed at each tenth.
type progressBar struct {
	to    *output.Stream
	label string
	began bool
	tenth int64
}

// show draws nothing for work that is over before it is first reported.
func (b *progressBar) show(done, total int64) {
	if total <= 0 || done >= total && !b.began {
		return
	}
	const width = 24
	filled := int(width * min(done, total) / total)
	line := fmt.Sprintf("%s [%s%s] %3d%%", b.label, strings.Repeat("#", filled), strings.Repeat(" ", width-filled), 100*done/total)
	if b.to.Terminal {
		fmt.Fprintf(b.to.Raw, "\r%s", line)
	} else if !b.began || 10*done/total > b.tenth {
		b.to.Linef(output.Plain, "%s", line)
	}
	b.began, b.tenth = true, 10*done/total
}

func (b *progressBar) end() {
	if b.began && b.to.Terminal {
		b.to.Print(output.Plain, "\n")
	}
}

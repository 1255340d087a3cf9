package output

import (
	"cmp"
	"fmt"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
)

// BrowserPage returns a tab as people and models read it.
func BrowserPage(p *v1.BrowserPage) string {
	lines := append([]string{fmt.Sprintf("Tab %d: %q %s", p.Tab, p.Title, p.Url)}, p.Notes...)
	for _, d := range p.Downloads {
		lines = append(lines, fmt.Sprintf("Download %d, %q: %s", d.Number, d.Name, cmp.Or(d.Error, Bytes(d.SizeBytes))))
	}
	switch {
	case p.Dialog != "":
		lines = append(lines, fmt.Sprintf("A dialog waits to be accepted or dismissed: %q", p.Dialog))
	case p.ChangesOnly && p.Outline == "":
		lines = append(lines, "The outline has not changed.")
	case p.ChangesOnly:
		lines = append(lines, "Changes:", p.Outline)
	default:
		lines = append(lines, cmp.Or(p.Outline, "The page is empty."))
	}
	if p.Parts > 1 {
		lines = append(lines, fmt.Sprintf("This is part %d of %d; observe with a part's number for the others.", p.Part, p.Parts))
	}
	return strings.Join(lines, "\n")
}

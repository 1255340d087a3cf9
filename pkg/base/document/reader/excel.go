package reader

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/palyra/palyra/pkg/base/document"
)

// lastColumn is XFD.
const lastColumn = 16384

// workbook has what the cells of all sheets refer to.
type workbook struct {
	shared []string
	// formats has the number format of each cell style.
	formats []string
	// from1904 says that its dates count from that year.
	from1904 bool
}

type sheet struct {
	Name  string `xml:"name,attr"`
	State string `xml:"state,attr"`
	ID    string `xml:"id,attr"`
}

// richText is plain text, or runs of it.
type richText struct {
	Plain string   `xml:"t"`
	Runs  []string `xml:"r>t"`
}

func (t richText) String() string { return t.Plain + strings.Join(t.Runs, "") }

type cell struct {
	Place   string   `xml:"r,attr"`
	Type    string   `xml:"t,attr"`
	Style   uint     `xml:"s,attr"`
	Value   string   `xml:"v"`
	Formula string   `xml:"f"`
	Inline  richText `xml:"is"`
}

type row struct {
	Number int    `xml:"r,attr"`
	Cells  []cell `xml:"c"`
}

// readExcel gives each sheet as a table, whose lines begin with the row's number.
func readExcel(data []byte) (string, error) {
	a, err := openArchive(data)
	if err != nil {
		return "", err
	}
	book, sheets, err := openWorkbook(a)
	if err != nil {
		return "", err
	}
	parts, err := a.relations("xl/workbook.xml")
	if err != nil {
		return "", err
	}
	var out strings.Builder
	for _, s := range sheets {
		if s.State != "" && s.State != "visible" {
			s.Name += " (hidden)"
		}
		fmt.Fprintf(&out, "\n## Sheet %s\n\n", s.Name)
		if !a.has(parts[s.ID].Target) {
			return "", fmt.Errorf("it lacks its sheet %s", s.Name)
		}
		if err := book.writeRows(&out, a, parts[s.ID].Target); err != nil {
			return "", err
		}
	}
	return out.String(), nil
}

func openWorkbook(a *archive) (book workbook, sheets []sheet, _ error) {
	type contents struct {
		Sheets   []sheet `xml:"sheets>sheet"`
		Settings struct {
			From1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
	}
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	type styles struct {
		Custom []format `xml:"numFmts>numFmt"`
		Cells  []format `xml:"cellXfs>xf"`
	}
	err := cmp.Or(
		each(a, "xl/workbook.xml", "workbook", func(c contents) error {
			sheets, book.from1904 = c.Sheets, c.Settings.From1904
			return nil
		}),
		each(a, "xl/sharedStrings.xml", "si", func(t richText) error {
			book.shared = append(book.shared, t.String())
			return nil
		}),
		each(a, "xl/styles.xml", "styleSheet", func(s styles) error {
			custom := map[int]string{}
			for _, f := range s.Custom {
				custom[f.ID] = strings.ToLower(literals().ReplaceAllString(f.Code, ""))
			}
			for _, f := range s.Cells {
				book.formats = append(book.formats, cmp.Or(custom[f.ID], builtInFormat(f.ID)))
			}
			return nil
		}))
	return book, sheets, err
}

// literals matches what a format shows as it is, and its colours and locales, but not the [h] of a duration.
var literals = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)"[^"]*"|[\\_*].|\[[^\]]{3,}\]|general`)
})

// builtInFormat returns a format of the same kind as the one that the standard gives an id.
func builtInFormat(id int) string {
	switch {
	case id == 9 || id == 10:
		return "0%"
	case id == 46:
		return "[h]:mm"
	case id >= 18 && id <= 21 || id == 32 || id == 33 || id == 45 || id == 47:
		return "h:mm"
	case id >= 14 && id <= 22 || id >= 27 && id <= 36 || id >= 50 && id <= 58:
		return "y-m-d"
	}
	return ""
}

func (b workbook) writeRows(out *strings.Builder, a *archive, part string) error {
	number := 0
	return each(a, part, "row", func(r row) error {
		number = cmp.Or(r.Number, number+1)
		cells, at, size := []string{strconv.Itoa(number)}, 0, 0
		for _, c := range r.Cells {
			at = cmp.Or(column(c.Place), at+1)
			shown, err := b.show(c)
			switch size += len(shown); {
			case err != nil:
				return err
			case at > lastColumn:
				return fmt.Errorf("row %d has too many columns", number)
			case out.Len()+size > document.MaxTextBytes:
				return errTooLong
			case shown != "":
				cells = append(cells, make([]string, max(0, at+1-len(cells)))...)
				cells[at] = shown
			}
		}
		if len(cells) > 1 {
			out.WriteString(tableRow(cells))
		}
		return nil
	})
}

// column returns 28 for AB7, and 0 for a cell that does not say.
func column(place string) (number int) {
	for _, letter := range strings.ToUpper(place) {
		if letter >= 'A' && letter <= 'Z' && number <= lastColumn {
			number = number*26 + int(letter-'A') + 1
		}
	}
	return number
}

func (b workbook) show(c cell) (string, error) {
	number, notNumber := strconv.ParseFloat(c.Value, 64)
	switch {
	case c.Type == "inlineStr":
		return c.Inline.String(), nil
	case c.Value == "" && c.Formula != "" && c.Type != "str": // no spreadsheet program has worked it out yet
		return "=" + c.Formula, nil
	case c.Value == "":
		return "", nil
	case c.Type == "s":
		at, err := strconv.Atoi(c.Value)
		if err != nil || at < 0 || at >= len(b.shared) {
			return "", fmt.Errorf("the text of cell %s is missing", c.Place)
		}
		return b.shared[at], nil
	case c.Type == "b":
		return strings.ToUpper(strconv.FormatBool(c.Value != "0")), nil
	case c.Type != "" && c.Type != "n" || notNumber != nil:
		return c.Value, nil
	case c.Style < uint(len(b.formats)):
		return b.showNumber(number, b.formats[c.Style]), nil
	}
	return b.showNumber(number, ""), nil
}

// showNumber keeps the 15 digits that Excel does, and writes dates and times in one form whatever their format.
func (b workbook) showNumber(n float64, format string) string {
	const lastDay, daySeconds = 2958466, 24 * 60 * 60
	seconds := int64(math.Round(n * daySeconds))
	switch {
	case strings.Contains(format, "%"):
		return strconv.FormatFloat(n*100, 'g', 15, 64) + "%"
	case len(format) > 1 && len(format) <= 20 && strings.Trim(format, "0") == "" && n >= 0 && n == math.Trunc(n): // a postcode, say
		return fmt.Sprintf("%0*.0f", len(format), n)
	case !strings.ContainsAny(format, "ymdhs") || !(n >= 0 && n < lastDay):
		return strconv.FormatFloat(n, 'g', 15, 64)
	case strings.Contains(format, "[") || n < 1 && strings.ContainsAny(format, "hs"):
		return fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	}
	start := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	if b.from1904 {
		start = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	} else if n < 60 { // Excel counts a 29 February 1900
		start = start.AddDate(0, 0, 1)
	}
	return strings.TrimSuffix(time.Unix(start.Unix()+seconds, 0).UTC().Format(time.DateTime), " 00:00:00")
}

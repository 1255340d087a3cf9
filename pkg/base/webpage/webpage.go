// Package webpage turns HTML into Markdown.
package webpage

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"github.com/palyra/palyra/pkg/base/text"
)

// Text returns a response as text, and HTML as Markdown.
func Text(body []byte, contentType string, from *url.URL) (string, error) {
	sniffed := http.DetectContentType(body)
	if !strings.HasPrefix(sniffed, "text/") && !strings.HasPrefix(contentType, "text/") {
		return "", errors.New("that is not text but " + sniffed + "; download it with the browser or a command")
	}
	// The guess reads only the start, and takes plain ASCII there for Windows-1252.
	if encoding, name, certain := charset.DetermineEncoding(body, contentType); certain || name != "windows-1252" || !utf8.Valid(body) {
		if decoded, err := encoding.NewDecoder().Bytes(body); err == nil {
			body = decoded
		}
	}
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	if !strings.Contains(strings.ToLower(cmp.Or(contentType, sniffed)), "html") {
		return text.Valid(string(body)), nil
	}
	doc, err := html.Parse(bytes.NewReader(body))
	if err != nil {
		return "", fmt.Errorf("read the page: %w; try the browser", err)
	}
	title := prune(doc, from)
	markdown, err := converter.NewConverter(converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(), table.NewTablePlugin())).ConvertNode(doc)
	return text.Valid(title + cmp.Or(string(markdown), "The page has no text without its scripts; try the browser.")), err
}

// prune takes out what nobody reads, makes links absolute, and returns a line for the title.
func prune(doc *html.Node, from *url.URL) (title string) {
	for _, n := range slices.Collect(doc.Descendants()) {
		if n.Type != html.ElementNode {
			continue
		}
		if n.Data == "title" && title == "" && n.FirstChild != nil {
			title = "Title: " + text.Line(n.FirstChild.Data, 200) + "\n\n"
		}
		unread := slices.Contains([]string{"nav", "svg", "template", "select"}, n.Data)
		for i, a := range n.Attr {
			unread = unread || a.Key == "hidden" || a.Key == "src" && strings.HasPrefix(a.Val, "data:")
			if a.Key == "href" || a.Key == "src" {
				if link, err := from.Parse(strings.TrimSpace(a.Val)); err == nil {
					n.Attr[i].Val = link.Redacted()
				}
			}
		}
		if unread {
			n.Parent.RemoveChild(n)
		}
	}
	return title
}

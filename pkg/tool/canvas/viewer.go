package canvas

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	markup "github.com/yuin/goldmark/v2/renderer/html"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/ids"
)

// The viewer is ours and the content is the model's. The content lives in a
// sandboxed frame, which has no origin, and whose policy lets it load nothing.
// The viewer's own policy keeps that frame from navigating anywhere else.
const framePolicy = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:; font-src data:; form-action 'none'; base-uri 'none'"

var (
	//go:embed web/viewer.html
	viewerPage string
	//go:embed web/viewer.js
	viewerScript string
	//go:embed web/frame.html
	framePage string
)

// Pattern is the route that a Store serves.
const Pattern = "GET /canvas/{id}/{ticket}/{part...}"

// ServeHTTP serves the viewer, its frame and its updates to whoever holds a link.
func (s *Store) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range map[string]string{
		"Cache-Control": "no-store", "Referrer-Policy": "no-referrer", "X-Content-Type-Options": "nosniff", "X-DNS-Prefetch-Control": "off",
		"Content-Type": "text/html; charset=utf-8",
	} {
		w.Header().Set(name, value)
	}
	id := ids.ID(r.PathValue("id"))
	until := s.expiry(id, r.PathValue("ticket"))
	if time.Now().After(until) {
		http.Error(w, "This link has expired, or is not whole. `palyra canvas open` makes a new one.", http.StatusForbidden)
		return
	}
	ctx, cancel := context.WithDeadline(access.With(r.Context(), access.Owner()), until)
	defer cancel()
	c, err := get(ctx, s.DB, id)
	switch part := r.PathValue("part"); {
	case err != nil:
		http.Error(w, "The canvas is gone.", http.StatusNotFound)
	case part == "":
		sum := sha256.Sum256([]byte(viewerScript))
		w.Header().Set("Content-Security-Policy", fmt.Sprintf(
			"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-%s'; connect-src 'self'; frame-src %s%sframe; frame-ancestors 'none'; base-uri 'none'",
			base64.StdEncoding.EncodeToString(sum[:]), r.Host, r.URL.Path))
		_, _ = io.WriteString(w, viewer(c, "", "<script>"+viewerScript+"</script>"))
	case part == "frame" && r.Header.Get("Sec-Fetch-Dest") != "document": // alone in a tab, nothing would keep it from navigating
		w.Header().Set("Content-Security-Policy", framePolicy+"; sandbox allow-scripts; frame-ancestors 'self'")
		_, _ = io.WriteString(w, frame(c))
	case part == "events":
		s.serveEvents(ctx, w, r, id)
	default:
		http.NotFound(w, r)
	}
}

// update is what the viewer is told of each version.
type update struct {
	Version int64           `json:"version"`
	Title   string          `json:"title"`
	Closed  bool            `json:"closed"`
	State   json.RawMessage `json:"state"`
	// Body changes when the frame must be loaded again.
	Body string `json:"body"`
}

func (s *Store) serveEvents(ctx context.Context, w http.ResponseWriter, r *http.Request, id ids.ID) {
	w.Header().Set("Content-Type", "text/event-stream")
	seen, _ := strconv.ParseInt(r.Header.Get("Last-Event-ID"), 10, 64)
	_, _ = io.WriteString(w, "retry: 500\n\n")
	_ = http.NewResponseController(w).Flush()
	_ = s.Subscribe(ctx, id, seen, func(c *v1.Canvas) error { // after any error the viewer connects again
		data, err := json.Marshal(update{c.Version, c.Title, c.Closed, stateJSON(c), fmt.Sprintf("%x", sha256.Sum256([]byte(body(c))))})
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "id: %d\ndata: %s\n\n", c.Version, data)
		return http.NewResponseController(w).Flush()
	})
}

// stateJSON returns the state in a form that cannot end a script element.
func stateJSON(c *v1.Canvas) json.RawMessage {
	data, _ := json.Marshal(c.State.AsMap()) // it was JSON when it was saved
	return data
}

func body(c *v1.Canvas) string {
	if c.Format == v1.CanvasFormat_CANVAS_FORMAT_HTML {
		return c.Content
	}
	var out bytes.Buffer
	source := []byte(fill(c))
	document := parser.New(parser.WithExtensions(extension.NewTableParser(), extension.NewStrikethroughParser(), extension.NewTaskListItemParser())).Parse(source)
	renderer := markup.New(markup.WithExtensions(extension.NewTableHTMLRenderer(), extension.NewStrikethroughHTMLRenderer(), extension.NewTaskListItemHTMLRenderer()))
	_ = renderer.Render(&out, source, document) // a buffer takes everything
	return out.String()
}

// fill puts the state's fields into Markdown, until that has grown to four times the limit.
func fill(c *v1.Canvas) string {
	var out strings.Builder
	for i, piece := range strings.Split(c.Content, "{{") {
		name, rest, closed := strings.Cut(piece, "}}")
		value := c.State.GetFields()[strings.TrimSpace(name)]
		switch {
		case i == 0:
			out.WriteString(piece)
		case !closed || value == nil || out.Len() > 4*MaxBytes:
			out.WriteString("{{" + piece)
		case value.GetStringValue() != "":
			out.WriteString(value.GetStringValue() + rest)
		default:
			data, _ := json.Marshal(value.AsInterface())
			out.WriteString(strings.Trim(string(data), `"`) + rest)
		}
	}
	return out.String()
}

func frame(c *v1.Canvas) string {
	return strings.NewReplacer("$POLICY", framePolicy, "$STATE", string(stateJSON(c))).Replace(framePage) + body(c)
}

func viewer(c *v1.Canvas, frameAttributes, extra string) string {
	return strings.NewReplacer("$TITLE", html.EscapeString(c.Title), "$FRAME", frameAttributes, "$HEAD", extra).Replace(viewerPage)
}

// Export returns a canvas as one file, in a frame as closed as the viewer's.
func Export(c *v1.Canvas) string {
	return viewer(c, `srcdoc="`+html.EscapeString(frame(c))+`"`, `<meta http-equiv="Content-Security-Policy" content="`+framePolicy+`">`)
}

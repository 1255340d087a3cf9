package mcpclient

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/tool"
)

// unknownBytes is how much the model sees of content whose type MCP does not have.
const unknownBytes = 2 << 10

// showing gathers what a server sent, for the model.
type showing struct {
	parts  []string
	images []tool.Image
}

func (s *showing) add(content sdk.Content) {
	switch c := content.(type) {
	case *sdk.TextContent:
		s.parts = append(s.parts, c.Text)
	case *sdk.ImageContent:
		s.addBinary(c.MIMEType, c.Data)
	case *sdk.AudioContent:
		s.addBinary(c.MIMEType, c.Data)
	case *sdk.ResourceLink:
		s.parts = append(s.parts, fmt.Sprintf("[%s](%s) %s", c.Name, c.URI, c.Description))
	case *sdk.EmbeddedResource:
		s.addResource(c.Resource)
	}
}

func (s *showing) addResource(r *sdk.ResourceContents) {
	if r != nil && len(r.Blob) > 0 {
		s.addBinary(r.URI, r.Blob)
	} else if r != nil {
		s.parts = append(s.parts, r.URI+":\n"+r.Text)
	}
}

// addBinary goes by the content: a wrong type would make the provider refuse the request.
func (s *showing) addBinary(what string, data []byte) {
	switch kind := http.DetectContentType(data); {
	case slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, kind):
		s.images = append(s.images, tool.Image{MediaType: kind, Data: data})
	case strings.HasPrefix(kind, "text/") && strings.Contains(what, ":"): // a resource that is text, sent as a blob
		s.parts = append(s.parts, what+":\n"+text.Valid(string(data)))
	default:
		s.parts = append(s.parts, fmt.Sprintf("[%s: %d bytes that cannot be shown]", what, len(data)))
	}
}

func (s *showing) result() tool.Result {
	return tool.Result{Text: strings.Join(s.parts, "\n"), Images: s.images}
}

func convert(res *sdk.CallToolResult) tool.Result {
	var s showing
	for _, content := range res.Content {
		s.add(content)
	}
	if res.StructuredContent != nil && !slices.ContainsFunc(s.parts, func(part string) bool { return says(part, res.StructuredContent) }) {
		structured, _ := json.Marshal(res.StructuredContent) // it came from JSON
		s.parts = append(s.parts, string(structured))
	}
	result := s.result()
	result.Failed = res.IsError
	return result
}

// says reports whether a text is a structured result over again, as most servers send it, or all that the result wraps.
func says(part string, structured any) bool {
	if fields, ok := structured.(map[string]any); ok && len(fields) == 1 && fields["result"] == part {
		return true
	}
	var parsed any
	return json.Unmarshal([]byte(part), &parsed) == nil && reflect.DeepEqual(parsed, structured)
}

// withKnownContent turns each piece of a result whose type MCP does not have into text. The SDK would refuse the whole result.
func withKnownContent(message []byte) []byte {
	content := gjson.GetBytes(message, "result.content")
	pieces, changed := []string{}, false
	for _, piece := range content.Array() {
		if !slices.Contains([]string{"text", "image", "audio", "resource", "resource_link"}, piece.Get("type").Str) {
			shown, _ := json.Marshal(map[string]string{"type": "text", "text": text.Clip(piece.Raw, unknownBytes)}) // strings cannot fail
			piece.Raw, changed = string(shown), true
		}
		pieces = append(pieces, piece.Raw)
	}
	if !changed || content.Index == 0 {
		return message
	}
	return slices.Concat(message[:content.Index], []byte("["+strings.Join(pieces, ",")+"]"), message[content.Index+len(content.Raw):])
}

// knownBody is withKnownContent for the body of an HTTP response, which is one message or a stream of events.
type knownBody struct {
	io.Closer
	pieces *bufio.Scanner
	rest   []byte
}

func newKnownBody(body io.ReadCloser, events bool) *knownBody {
	b := &knownBody{Closer: body, pieces: bufio.NewScanner(body)}
	b.pieces.Buffer(nil, MaxReplyBytes+1)
	b.pieces.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if end := bytes.IndexByte(data, '\n'); events && end >= 0 {
			return end + 1, data[:end+1], nil
		} else if atEOF && len(data) > 0 {
			return len(data), data, nil
		}
		return 0, nil, nil
	})
	return b
}

func (b *knownBody) Read(p []byte) (int, error) {
	if len(b.rest) == 0 {
		if !b.pieces.Scan() {
			return 0, scanError(b.pieces, io.EOF)
		}
		b.rest = b.pieces.Bytes()
		if start := bytes.IndexByte(b.rest, '{'); start >= 0 {
			b.rest = slices.Concat(b.rest[:start], withKnownContent(b.rest[start:]))
		}
	}
	n := copy(p, b.rest)
	b.rest = b.rest[n:]
	return n, nil
}

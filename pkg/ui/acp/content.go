package acp

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"path"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
)

// envelope turns a prompt's blocks into text and attachments. A link stays a
// mention: the agent reads the file through the gate, like any other.
func envelope(blocks []sdk.ContentBlock) (*v1.MessageEnvelope, error) {
	m := &v1.MessageEnvelope{}
	var err error
	write := func(piece string) {
		if m.Text != "" && piece != "" && !strings.ContainsAny(m.Text[len(m.Text)-1:]+piece[:1], " \n\t") {
			m.Text += " "
		}
		m.Text += piece
	}
	attach := func(name, encoded string) {
		data, bad := base64.StdEncoding.DecodeString(encoded)
		if bad != nil {
			err = fault.Invalid("the data of %s is not base64", name)
		}
		m.Attachments = append(m.Attachments, &v1.Attachment{Name: name, Data: data})
	}
	for _, b := range blocks {
		switch {
		case b.Text != nil:
			write(b.Text.Text)
		case b.Image != nil:
			attach(fmt.Sprintf("image-%d", len(m.Attachments)+1), b.Image.Data)
		case b.ResourceLink != nil:
			write(mention(b.ResourceLink.Uri))
		case b.Resource != nil && b.Resource.Resource.TextResourceContents != nil:
			r := b.Resource.Resource.TextResourceContents
			if write(mention(r.Uri)); r.Text != "" {
				m.Attachments = append(m.Attachments, &v1.Attachment{Name: path.Base(mention(r.Uri)), Data: []byte(r.Text)})
			}
		case b.Resource != nil && b.Resource.Resource.BlobResourceContents != nil:
			r := b.Resource.Resource.BlobResourceContents
			write(mention(r.Uri))
			attach(path.Base(mention(r.Uri)), r.Blob)
		default:
			return nil, fault.Invalid("a prompt may hold text, images, resource links and embedded resources, and no audio")
		}
	}
	return m, err
}

// mention returns a file's URI as its path, with any lines that it names, and another as it is.
func mention(uri string) string {
	u, err := url.Parse(uri)
	if err != nil || u.Scheme != "file" || u.Path == "" {
		return uri
	}
	return strings.TrimSuffix(u.Path+"#"+u.Fragment, "#")
}

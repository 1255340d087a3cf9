package mcpclient

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"github.com/tidwall/gjson"
)

const (
	metadataPath  = "/.well-known/oauth-protected-resource"
	metadataBytes = 1 << 20
)

// resourceOf returns the address that a server goes by in OAuth, and adds to its challenge where it says so.
// The SDK takes the server's metadata only for exactly that address, while people's have a query or a last slash.
func resourceOf(ctx context.Context, client *http.Client, server *url.URL, challenge http.Header) *url.URL {
	var places []string
	offered, _ := oauthex.ParseWWWAuthenticate(challenge.Values("WWW-Authenticate")) // the SDK reports a bad one
	for _, c := range offered {
		if place := c.Params["resource_metadata"]; place != "" {
			places = append(places, place)
		}
	}
	wellKnown := server.Scheme + "://" + server.Host + metadataPath
	for _, place := range append(places, wellKnown+strings.TrimSuffix(server.EscapedPath(), "/"), wellKnown) {
		if named, err := url.Parse(resourceAt(ctx, client, place)); err == nil && covers(named, server) {
			challenge.Add("WWW-Authenticate", fmt.Sprintf("Bearer resource_metadata=%q", place))
			return named
		}
	}
	// A query may hold a key, which is not for the authorization server.
	return &url.URL{Scheme: server.Scheme, Host: server.Host, Path: server.Path, RawPath: server.RawPath}
}

// resourceAt returns the resource that a metadata document names, or "" if there is none.
func resourceAt(ctx context.Context, client *http.Client, place string) string {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, place, http.NoBody)
	if err != nil {
		return ""
	}
	res, err := client.Do(req)
	if err != nil {
		return ""
	}
	defer res.Body.Close()
	document, _ := io.ReadAll(io.LimitReader(res.Body, metadataBytes)) // the SDK reads it again, and is strict
	return gjson.GetBytes(document, "resource").Str
}

// covers keeps a server from getting a token that is meant for another.
func covers(resource, server *url.URL) bool {
	return resource.Scheme == server.Scheme && strings.EqualFold(resource.Host, server.Host) &&
		strings.HasPrefix(server.Path+"/", strings.TrimSuffix(resource.Path, "/")+"/")
}

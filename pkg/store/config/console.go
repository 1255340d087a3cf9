package config

import (
	"net/url"
	"strings"

	"github.com/palyra/palyra/pkg/base/access"
)

// Console is the [console] section.
type Console struct {
	// URL is the HTTPS address at which other machines reach the daemon, as through Tailscale Serve.
	URL string `toml:"url"`
	// PushServices are the origins of Web Push services to use beside those of the browsers' makers.
	PushServices []string `toml:"push_services"`
}

// Origin returns URL as a browser would write it in the Origin header.
func (c Console) Origin() string {
	return strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(c.URL), "/"), ":443")
}

func (c Console) check(p *problems) {
	if u := bareOrigin(c.URL); c.URL != "" && (u == nil || u.Scheme != "https") {
		p.add(key{"console", "url"}, `%q is not an HTTPS address without a path: write one like "https://desk.example.ts.net"`, c.URL)
	}
	for _, service := range c.PushServices {
		if u := bareOrigin(service); u == nil || u.Scheme != "https" && (u.Scheme != "http" || !access.IsLoopback(u.Host)) {
			p.add(key{"console", "push_services"}, `%q is not an HTTPS origin: write each like "https://push.example.com"`, service)
		}
	}
}

// bareOrigin parses a URL that is a scheme and a host and no more, or returns nil.
func bareOrigin(address string) *url.URL {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || !strings.EqualFold(u.Scheme+"://"+u.Host, strings.TrimSuffix(address, "/")) {
		return nil
	}
	return u
}

package auth

import (
	"cmp"
	"net/url"
	"strings"

	"google.golang.org/protobuf/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/model"
)

// checked returns a copy of a request's profile, with its names in their stored form.
func (s *Store) checked(given *v1.AuthProfile) (*v1.AuthProfile, error) {
	if given.GetCredential() == nil {
		return nil, fault.Invalid("the profile needs a credential: apiKey or oauth")
	}
	p := proto.CloneOf(given)
	var known bool
	if p.Provider, known = model.Family(s.c.Settings(), p.Provider); !known {
		// What was given is not repeated, since it may be the key.
		return nil, fault.Invalid("there is no such provider: name one like anthropic or openai, or describe yours under [providers] in config.toml")
	}
	switch p.Name = strings.ToLower(cmp.Or(p.Name, p.Provider)); {
	case len(p.Name) > MaxNameBytes:
		return nil, fault.Limit("the name has more than %d bytes (MaxNameBytes)", MaxNameBytes)
	case strings.Trim(p.Name, "abcdefghijklmnopqrstuvwxyz0123456789.-_@") != "":
		return nil, fault.Invalid(`%q cannot name an auth profile: use letters, digits and ".-_@"`, p.Name)
	case p.GetOauth() == nil:
		return p, nil
	case p.GetOauth().GetClientId() == "":
		return nil, fault.Invalid("an OAuth profile needs the client id that the provider gave you")
	}
	return p, checkURL("token", p.GetOauth().GetTokenUrl())
}

func checkURL(which, address string) error {
	if u, err := url.Parse(address); err == nil && u.Hostname() != "" && u.User == nil {
		if u.Scheme == "https" || u.Scheme == "http" && access.IsLoopback(u.Host) {
			return nil
		}
	}
	return fault.Invalid("the %s URL must start with https://, or with http:// on loopback, and hold no password", which)
}

// takeSecrets moves the secrets out of p. It names all of them, so that saving
// the result removes those of a profile that p replaces.
func takeSecrets(p *v1.AuthProfile) (map[string]string, error) {
	o := p.GetOauth()
	secrets := map[string]string{
		apiKey:      strings.TrimSpace(strings.TrimPrefix(p.GetApiKey().GetKey(), "\ufeff")),
		accessToken: o.GetAccessToken(), refreshToken: o.GetRefreshToken(), clientSecret: o.GetClientSecret(),
	}
	if o != nil {
		o.Refreshable = o.RefreshToken != ""
		o.AccessToken, o.RefreshToken, o.ClientSecret = "", "", ""
	} else {
		p.Credential = &v1.AuthProfile_ApiKey{ApiKey: &v1.ApiKeyCredential{}}
	}
	switch sent := secrets[apiKey] + secrets[accessToken]; {
	case sent == "":
		return nil, fault.Invalid("the key or access token is empty")
	case strings.ContainsFunc(sent, func(r rune) bool { return r <= ' ' || r > '~' }):
		return nil, fault.Invalid("the key has a space, a line break or another character that no key has; give the key alone")
	}
	return secrets, nil
}

package channel

import (
	"cmp"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/server/channel/carrier"
	"github.com/palyra/palyra/pkg/server/channel/ntfy"
	"github.com/palyra/palyra/pkg/server/channel/telegram"
	"github.com/palyra/palyra/pkg/server/notice"
)

const nameBytes = 32

// draft returns the fields of a new channel that a caller may set, and refuses those that could not work.
func draft(asked *v1.ChatChannel) (*v1.ChatChannel, error) {
	if asked.GetKind() == v1.ChannelKind_CHANNEL_KIND_UNSPECIFIED {
		return nil, fault.Invalid("say which kind of channel it is: webhook, ntfy or telegram")
	}
	c := &v1.ChatChannel{
		Name: strings.ToLower(cmp.Or(strings.TrimSpace(asked.Name), output.Word(asked.Kind))), Kind: asked.Kind,
		Agent: asked.Agent, Model: asked.Model, Workspace: asked.Workspace,
		People: joined(nil, asked.People), Groups: joined(nil, asked.Groups),
	}
	const allowed = "abcdefghijklmnopqrstuvwxyz0123456789-_"
	if len(c.Name) > nameBytes || strings.Trim(c.Name, allowed) != "" || c.Name == notice.Nobody {
		return nil, fault.Invalid("a channel's name is at most %d letters, digits, - and _, and is not %q", nameBytes, notice.Nobody)
	}
	if c.Kind != telegramKind && (c.Agent+c.Model+c.Workspace != "" || len(c.People)+len(c.Groups) > 0) {
		return nil, fault.Invalid("an agent, a model, a workspace and people are for a chat, and only telegram is one")
	}
	if c.Workspace != "" && !isFolder(c.Workspace) {
		return nil, fault.Invalid("the workspace %q is not the absolute path of a folder that exists; create it, or choose another", c.Workspace)
	}
	return c, cmp.Or(checkPeers(c.People, 1), checkPeers(c.Groups, -1))
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir() && filepath.IsAbs(path)
}

// checkPeers wants numbers of a sign: Telegram's people are positive, and its groups negative.
func checkPeers(peers []*v1.ChannelPeer, sign int) error {
	for _, p := range peers {
		number, err := strconv.ParseInt(p.Key, 10, 64)
		if err != nil || cmp.Compare(number, 0) != sign || strconv.FormatInt(number, 10) != p.Key {
			return fault.Invalid("%.40q is not Telegram's number of a person or a group; leave it out, and pair by the code that the bot gives", p.Key)
		}
		p.Name = text.Line(p.Name, 60)
	}
	return nil
}

func settingsOf(req *v1.CreateChannelRequest) (s carrier.Settings, _ error) {
	kind := req.Channel.Kind
	public := map[v1.ChannelKind]string{ntfyKind: ntfy.PublicServer, telegramKind: telegram.PublicServer}
	u, err := parseURL(cmp.Or(strings.TrimSpace(req.Url), public[kind]))
	if err != nil {
		return s, err
	}
	s = carrier.Settings{URL: u.String(), Token: strings.TrimSpace(req.Token)}
	switch {
	case strings.ContainsFunc(s.Token, unicode.IsControl):
		err = fault.Invalid("the token has more than one line; give only the token")
	case kind == ntfyKind:
		s.URL, err = ntfy.TopicURL(u, strings.TrimSpace(req.Topic))
	case req.Topic != "":
		err = fault.Invalid("only ntfy has topics")
	case kind == telegramKind:
		s.URL = strings.TrimRight(s.URL, "/")
		err = telegram.CheckToken(s.Token)
	}
	return s, err
}

// parseURL does not repeat a bad address, which may hold a secret.
func parseURL(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil, fault.Invalid("the channel needs a URL that begins with https://; give it with --url")
	}
	if u.Scheme == "http" && !isNearby(strings.ToLower(u.Hostname())) {
		return nil, fault.Invalid("http would carry your agent's answers to %s in the clear; use https, which only a server on your own network can do without", u.Hostname())
	}
	u.Fragment = ""
	return u, nil
}

// isNearby reports whether a host is this machine, or in a private network or a tailnet.
func isNearby(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback() || ip.IsPrivate() || netip.MustParsePrefix("100.64.0.0/10").Contains(ip)
	}
	suffixes := []string{".localhost", ".local", ".lan", ".internal", ".home.arpa", ".ts.net"}
	return !strings.Contains(host, ".") || slices.ContainsFunc(suffixes, func(s string) bool { return strings.HasSuffix(host, s) })
}

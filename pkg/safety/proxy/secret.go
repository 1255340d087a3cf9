package proxy

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/safety/egress"
)

// A Secret is a vault secret that is tied to hosts.
type Secret struct {
	Name string
	// Hosts are names, or patterns like *.example.com. With no port, one means 443.
	Hosts []string
	// Value is called for each request that carries the stand-in.
	Value func(context.Context) (string, error)
}

// StandIn returns what a command gets in place of a secret. It need not be hard to guess,
// since only that command's own connections reach its Line.
func StandIn(name string) string { return "palyra-stand-in-" + name + "-value" }

// StandIns is that of effect.Network.
func (l *Line) StandIns() map[string]string {
	all := map[string]string{}
	for _, secret := range l.cfg.Secrets {
		all[secret.Name] = StandIn(secret.Name)
	}
	return all
}

// TiedTo reports whether a destination, as egress.Canonical writes it, is one of its hosts.
func (s Secret) TiedTo(destination string) bool {
	return slices.ContainsFunc(s.Hosts, func(host string) bool {
		if _, _, err := net.SplitHostPort(host); err != nil {
			host = net.JoinHostPort(strings.Trim(host, "[]"), "443")
		}
		host, anyBelow := strings.CutPrefix(host, "*.")
		host, err := egress.Canonical(host)
		if anyBelow {
			return err == nil && strings.HasSuffix(destination, "."+host)
		}
		return err == nil && destination == host
	})
}

// putSecrets replaces stand-ins in the headers that hold credentials. A server may store or repeat
// the rest of a request, such as its URL or its body. It returns the texts that it put in.
func putSecrets(req *http.Request, r *route, scheme string) (used values, _ error) {
	for _, secret := range r.secrets {
		for name, fields := range req.Header {
			for i, field := range fields {
				text, encode := decodeField(field)
				if !holdsCredentials(name) || !strings.Contains(text, StandIn(secret.Name)) {
					continue
				}
				if _, loopback := egress.LoopbackPort(r.Destination); scheme != "https" && !loopback {
					return nil, fmt.Errorf("the secret %s goes to %s only over https", secret.Name, r.Destination)
				}
				value, err := secret.Value(req.Context())
				if err != nil {
					return nil, err
				}
				fields[i] = encode(strings.ReplaceAll(text, StandIn(secret.Name), value))
				used = append(used, []byte(value))
				if encoded, ok := strings.CutPrefix(fields[i], "Basic "); ok {
					used = append(used, []byte(encoded))
				}
			}
		}
	}
	if len(used) > 0 {
		req.Header.Set("Accept-Encoding", "identity") // so that the answer can be searched
	}
	return used, nil
}

func holdsCredentials(header string) bool {
	header = strings.ToLower(header)
	ends := func(word string) bool { return strings.HasSuffix(header, word) }
	return header == "authorization" || slices.ContainsFunc([]string{"-token", "api-key", "apikey", "-auth"}, ends)
}

// decodeField returns a header's value as text, and the way back.
func decodeField(field string) (text string, encode func(string) string) {
	scheme, rest, _ := strings.Cut(field, " ")
	decoded, err := base64.StdEncoding.DecodeString(rest)
	if err != nil || !strings.EqualFold(scheme, "Basic") {
		return field, func(text string) string { return text }
	}
	return string(decoded), func(text string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(text)) }
}

// values are texts that the command must not get back.
type values [][]byte

// blank overwrites each of them in data with as many stars, so that lengths hold.
func (v values) blank(data []byte) []byte {
	for _, value := range v {
		if bytes.Contains(data, value) {
			data = bytes.ReplaceAll(data, value, bytes.Repeat([]byte("*"), len(value)))
		}
	}
	return data
}

// begun returns how many bytes at the end of data may be the start of one of them.
func (v values) begun(data []byte) (most int) {
	for _, value := range v {
		for n := min(len(value)-1, len(data)); n > most; n-- {
			if bytes.HasSuffix(data, value[:n]) {
				most = n
			}
		}
	}
	return most
}

// blankIn blanks them in an answer, for a server that repeats what it was sent.
func (v values) blankIn(res *http.Response) {
	if len(v) == 0 {
		return
	}
	for _, fields := range res.Header {
		for i, field := range fields {
			fields[i] = string(v.blank([]byte(field)))
		}
	}
	if res.StatusCode != http.StatusSwitchingProtocols {
		res.Body = &blanker{ReadCloser: res.Body, values: v}
	}
}

// A blanker blanks values in a stream.
type blanker struct {
	io.ReadCloser
	values values
	// pending has been read and blanked. Its first ready bytes cannot be the start of a value.
	pending []byte
	ready   int
	err     error
}

func (b *blanker) Read(p []byte) (int, error) {
	for b.ready == 0 && b.err == nil && len(p) > 0 {
		var n int
		n, b.err = b.ReadCloser.Read(p)
		b.pending = b.values.blank(append(b.pending, p[:n]...))
		b.ready = len(b.pending)
		if b.err == nil {
			b.ready -= b.values.begun(b.pending)
		}
	}
	if b.ready == 0 {
		return 0, b.err
	}
	n := copy(p, b.pending[:b.ready])
	b.pending = b.pending[n:]
	b.ready -= n
	return n, nil
}

// Package webhook posts notices as JSON, signed as the Standard Webhooks specification says.
package webhook

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/server/channel/carrier"
)

// secretPrefix marks a secret whose rest is the key in base64. Any other secret is itself the key.
const secretPrefix = "whsec_"

// NewSecret returns a signing secret.
func NewSecret() string {
	key := make([]byte, sha256.Size)
	_, _ = rand.Read(key) // it never fails
	return secretPrefix + base64.StdEncoding.EncodeToString(key)
}

// Hook is a carrier.Carrier.
type Hook struct {
	carrier.Settings
	Via http.RoundTripper
}

// Check looks only at the secret, since a receiver takes every request for a message.
func (h Hook) Check(context.Context) (carrier.Facts, error) {
	_, err := h.key()
	return carrier.Facts{Address: carrier.Host(h.URL)}, err
}

func (h Hook) key() ([]byte, error) {
	encoded, found := strings.CutPrefix(h.Token, secretPrefix)
	if !found {
		return []byte(h.Token), nil
	}
	key, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, fault.Invalid("a secret that begins with %s must go on in base64; copy it again, or give none to have one made", secretPrefix)
	}
	return key, nil
}

// Pace is only there to spare a receiver the backlog of an outage.
func (Hook) Pace(string) carrier.Pace {
	return carrier.Pace{Burst: 50, Interval: 100 * time.Millisecond}
}

// Parts returns one request, however long the notice is.
func (h Hook) Parts(m *v1.OutgoingMessage) []carrier.Part {
	return []carrier.Part{func(ctx context.Context) error { return h.post(ctx, m.Content) }}
}

func (h Hook) post(ctx context.Context, n *v1.Notice) error {
	body, err := protojson.Marshal(n)
	if err != nil {
		return err
	}
	key, err := h.key()
	if err != nil {
		return err
	}
	id, now := n.Id.GetUlid(), strconv.FormatInt(time.Now().Unix(), 10)
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%s.%s.%s", id, now, body)
	header := http.Header{
		"Content-Type":      {"application/json"},
		"Webhook-Id":        {id},
		"Webhook-Timestamp": {now},
		"Webhook-Signature": {"v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))},
	}
	if u, err := url.Parse(h.URL); err == nil && u.User != nil {
		password, _ := u.User.Password()
		(&http.Request{Header: header}).SetBasicAuth(u.User.Username(), password)
	}
	res, err := carrier.Do(ctx, h.Via, http.MethodPost, h.URL, header, bytes.NewReader(body)) //nolint:bodyclose // Verdict closes it
	if err != nil {
		return err
	}
	return carrier.Verdict(res)
}

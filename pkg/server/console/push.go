package console

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"database/sql"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/network"
	"github.com/palyra/palyra/pkg/safety/token"
	"github.com/palyra/palyra/pkg/server/console/webpush"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/config"
)

// Cipher is the vault.
type Cipher interface {
	Seal(aad, plain []byte) ([]byte, error)
	Open(aad, sealed []byte) ([]byte, error)
	Digest(data []byte) ([32]byte, error)
}

// PushConfig is what Push is built from.
type PushConfig struct {
	DB       *store.DB
	Tokens   *token.Store
	Cipher   Cipher
	Settings func() config.Console
	Log      *slog.Logger
}

// Push keeps the devices' subscriptions to Web Push, and sends to them.
type Push struct {
	c       PushConfig
	http    *http.Client
	waiting chan alert
	// used is false while no device is known to have subscribed.
	used atomic.Bool
}

// NewPush returns a Push, which sends while Serve runs.
func NewPush(ctx context.Context, c PushConfig) (*Push, error) {
	p := &Push{c: c, waiting: make(chan alert, MaxWaitingPushes), http: &http.Client{
		Transport: new(network.Transport), Timeout: sendTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	subscribed, err := p.subscribers(ctx)
	p.used.Store(len(subscribed) > 0)
	return p, err
}

// key returns the key that signs each push. It is derived from the vault's, so it is stored nowhere.
func (p *Push) key() (*ecdsa.PrivateKey, error) {
	seed, err := p.c.Cipher.Digest([]byte("the console's key for Web Push"))
	if err != nil {
		return nil, err
	}
	return ecdsa.ParseRawPrivateKey(elliptic.P256(), seed[:])
}

// PublicKey returns the key that browsers subscribe with.
func (p *Push) PublicKey() ([]byte, error) {
	key, err := p.key()
	if err != nil {
		return nil, err
	}
	return key.PublicKey.Bytes()
}

// Subscribe sets where the calling device's notifications go. With nil it gets none.
func (p *Push) Subscribe(ctx context.Context, s *v1.PushSubscription) error {
	caller := access.From(ctx)
	devices, err := p.c.Tokens.Devices(ctx, caller)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(devices, func(t *v1.Token) bool { return ids.Of(t.Id) == caller.Token }) {
		return fault.Denied("only a device can get notifications; `palyra console` signs one in")
	}
	if s == nil {
		return p.forget(ctx, caller.Token)
	}
	if err := p.check(s); err != nil {
		return err
	}
	record, err := proto.Marshal(s)
	if err != nil {
		return err
	}
	sealed, err := p.c.Cipher.Seal(sealedFor(caller.Token), record)
	if err != nil {
		return err
	}
	p.used.Store(true)
	return p.c.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		_, err := tx.Exec("INSERT OR REPLACE INTO push_subscriptions (token, sealed) VALUES (?, ?)", caller.Token, sealed)
		return err
	})
}

func sealedFor(device ids.ID) []byte { return []byte("push:" + device) }

func (p *Push) check(s *v1.PushSubscription) error {
	if len(s.Endpoint) > MaxEndpointBytes {
		return fault.Limit("the endpoint has more than %d bytes (console.MaxEndpointBytes)", MaxEndpointBytes)
	}
	if err := addressOf(s).Check(); err != nil {
		return fault.Invalid("the subscription cannot be used: %w", err)
	}
	u, err := url.Parse(s.Endpoint)
	if err != nil || u.Host == "" || u.User != nil {
		return fault.Invalid("the subscription's endpoint is not a plain URL")
	}
	if !isPushService(u, p.c.Settings().PushServices) {
		return fault.Denied("%.100s is not a push service that Palyra knows; if you trust it, add it to console.push_services in config.toml", u.Scheme+"://"+u.Host)
	}
	return nil
}

// isPushService keeps a device from having the daemon post to just any address.
func isPushService(u *url.URL, configured []string) bool {
	origin := strings.ToLower(u.Scheme + "://" + u.Host)
	if slices.ContainsFunc(configured, func(service string) bool { return strings.EqualFold(strings.TrimSuffix(service, "/"), origin) }) {
		return true
	}
	makers := []string{"fcm.googleapis.com", "jmt17.google.com", "push.apple.com", "push.services.mozilla.com", "notify.windows.com"}
	return u.Scheme == "https" && slices.ContainsFunc(makers, func(domain string) bool {
		return origin == "https://"+domain || strings.HasSuffix(origin, "."+domain)
	})
}

func addressOf(s *v1.PushSubscription) webpush.Subscription {
	return webpush.Subscription{Endpoint: s.Endpoint, PublicKey: s.P256Dh, Auth: s.Auth}
}

func (p *Push) subscribers(ctx context.Context) ([]ids.ID, error) {
	return store.All(ctx, p.c.DB, store.Column[ids.ID], "SELECT token FROM push_subscriptions")
}

func (p *Push) subscription(ctx context.Context, device ids.ID) (*v1.PushSubscription, error) {
	var sealed []byte
	err := p.c.DB.QueryRow(ctx, "SELECT sealed FROM push_subscriptions WHERE token = ?", device).Scan(&sealed)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, fault.State("this device gets no notifications; turn them on in the console's settings")
	} else if err != nil {
		return nil, err
	}
	record, err := p.c.Cipher.Open(sealedFor(device), sealed)
	if err != nil {
		return nil, err
	}
	s := new(v1.PushSubscription)
	if err := proto.Unmarshal(record, s); err != nil {
		return nil, err
	}
	return s, p.check(s) // the settings may have changed
}

func (p *Push) forget(ctx context.Context, device ids.ID) error {
	return p.c.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		_, err := tx.Exec("DELETE FROM push_subscriptions WHERE token = ?", device)
		return err
	})
}

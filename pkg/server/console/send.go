package console

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/server/console/webpush"
	"github.com/palyra/palyra/pkg/store"
)

const (
	sendTimeout = 20 * time.Second
	// keptFor is how long a push service holds a notification for a phone that is off.
	keptFor = 24 * time.Hour
	// contact names the sender to push services, without saying who runs it.
	contact      = "https://github.com/palyra/palyra"
	senders      = 4
	attempts     = 5
	firstBackoff = time.Second
	refusalBytes = 200
)

// alert is all that a push holds. The service worker chooses the words from the kind.
type alert struct {
	Kind string `json:"kind"`
	// Route is the page to open.
	Route string `json:"route"`

	principal string
}

func alertOf(n *v1.Notice) alert {
	a := alert{Route: "/routines", principal: n.Principal}
	if n.SessionId != nil {
		a.Route = "/sessions/" + n.SessionId.Ulid
	}
	switch n.Kind {
	case v1.NoticeKind_NOTICE_KIND_QUESTION, v1.NoticeKind_NOTICE_KIND_REMINDER:
		a.Kind = "question"
		if n.Approval != nil {
			a.Route = "/questions/" + n.Approval.ApprovalId.GetUlid()
		}
	case v1.NoticeKind_NOTICE_KIND_ANSWER:
		a.Kind = "finished"
	case v1.NoticeKind_NOTICE_KIND_FAILURE, v1.NoticeKind_NOTICE_KIND_PARKED:
		a.Kind = "stopped"
	}
	return a
}

// Wanted reports whether any device may be waiting for notices.
func (p *Push) Wanted() bool { return p.used.Load() }

// Take has a notice sent to its principal's devices, unless it is meant for one channel or chat.
func (p *Push) Take(tx *store.Tx, n *v1.Notice) error {
	a := alertOf(n)
	if a.Kind == "" || n.Notify != "" || !p.Wanted() {
		return nil
	}
	tx.OnCommit(func() {
		select {
		case p.waiting <- a:
		default:
			p.c.Log.Warn("a push was dropped, as too many wait (console.MaxWaitingPushes)")
		}
	})
	return nil
}

// Serve sends what Take was given, until ctx ends.
func (p *Push) Serve(ctx context.Context) {
	var working sync.WaitGroup
	for range senders {
		working.Go(func() {
			for {
				select {
				case a := <-p.waiting:
					p.tell(ctx, a)
				case <-ctx.Done():
					return
				}
			}
		})
	}
	working.Wait()
}

// tell sends to all devices at once, so that a service which is down holds up no other.
func (p *Push) tell(ctx context.Context, a alert) {
	subscribed, err := p.subscribers(ctx)
	if err != nil {
		p.c.Log.Warn("a push was not sent", "cause", err)
	}
	var sending sync.WaitGroup
	for _, device := range subscribed {
		sending.Go(func() {
			if err := p.persist(ctx, device, a); err != nil && ctx.Err() == nil {
				p.c.Log.Warn("a push was not sent", "device", device, "cause", err)
			}
		})
	}
	sending.Wait()
}

// persist tries again while the fault may pass. The device's rights are checked each time.
func (p *Push) persist(ctx context.Context, device ids.ID, a alert) error {
	for attempt, wait := 1, firstBackoff; ; attempt, wait = attempt+1, 3*wait {
		if caller, err := p.c.Tokens.Caller(ctx, device); err != nil || !caller.Sees(a.principal) {
			return err
		}
		if err := p.send(ctx, device, a); !errors.Is(err, fault.ErrBusy) || attempt == attempts {
			return err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Test sends the calling device a notification.
func (p *Push) Test(ctx context.Context) error {
	return p.send(ctx, access.From(ctx).Token, alert{Kind: "test", Route: "/settings"})
}

func (p *Push) send(ctx context.Context, device ids.ID, a alert) error {
	req, err := p.request(ctx, device, a)
	if err != nil {
		return err
	}
	res, err := p.http.Do(req)
	if failure, failed := errors.AsType[*url.Error](err); failed {
		return fault.Busy("reach the push service at %s: %w", req.URL.Host, failure.Err) // the rest of the URL is a secret
	}
	defer res.Body.Close()
	said, _ := io.ReadAll(io.LimitReader(res.Body, refusalBytes))
	switch code := res.StatusCode; {
	case code >= http.StatusOK && code < http.StatusMultipleChoices:
		return nil
	case code == http.StatusNotFound, code == http.StatusGone:
		return errors.Join(fault.State("the browser has ended this subscription; turn notifications on again"), p.forget(ctx, device))
	case code == http.StatusTooManyRequests, code >= http.StatusInternalServerError:
		return fault.Busy("the push service at %s answered %d; try again later", req.URL.Host, code)
	default:
		return fault.State("the push service at %s answered %d, %q; turn notifications off and on again", req.URL.Host, code, text.Valid(string(said)))
	}
}

func (p *Push) request(ctx context.Context, device ids.ID, a alert) (*http.Request, error) {
	to, err := p.subscription(ctx, device)
	if err != nil {
		return nil, err
	}
	key, err := p.key()
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(a)
	if err != nil {
		return nil, err
	}
	return webpush.Sender{Key: key, Contact: contact}.Request(ctx, addressOf(to), webpush.Message{Body: body, TTL: keptFor})
}

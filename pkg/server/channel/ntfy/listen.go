package ntfy

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/palyra/palyra/pkg/server/channel/carrier"
)

// silence is how long a subscription may say nothing. The server sends a keep-alive every 45 seconds.
const silence = 3 * time.Minute

// Listen reads the keys of pressed buttons. It begins with all that the server still has, as a key works only once.
func (t *Topic) Listen(ctx context.Context, ear carrier.Ear) error {
	for {
		if t.Token != "" {
			if err := t.subscribe(ctx, ear); !isShutOut(err) {
				return err
			}
		}
		// There are no buttons, so there is nothing to hear, and nothing is wrong.
		ear.Connected(ctx)
		select {
		case <-t.offered:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (t *Topic) subscribe(ctx context.Context, ear carrier.Ear) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(silence, func() { cancel(errors.New("the server has gone silent")) })
	defer watchdog.Stop()
	res, err := carrier.Do(ctx, t.via, http.MethodGet, t.replies()+"/json?since=all", t.signedIn(), nil)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		return cmp.Or(carrier.Verdict(res), io.ErrUnexpectedEOF)
	}
	ear.Connected(ctx)
	lines := bufio.NewScanner(res.Body)
	for lines.Scan() {
		watchdog.Reset(silence)
		var e struct{ Event, Message string }
		if json.Unmarshal(lines.Bytes(), &e) != nil || e.Event != "message" {
			continue
		}
		if _, err := ear.Press(ctx, e.Message, "", ""); err != nil {
			return err
		}
	}
	return cmp.Or(context.Cause(ctx), lines.Err(), errors.New("the server ended the subscription"))
}

package auth

import (
	"context"
	"errors"
	"time"

	"golang.org/x/oauth2"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
)

// login is one OAuth login. The daemon drives it, so no client sees its tokens.
type login struct {
	prompt   *v1.StartLoginResponse
	redirect *redirect // nil in the device flow
	// await returns the tokens once the user has agreed.
	await func(context.Context) (*oauth2.Token, error)

	done    chan struct{} // closed once the two below are set
	profile *v1.AuthProfile
	err     error
}

// StartLogin begins a login, and returns what the user must do.
func (s *Store) StartLogin(ctx context.Context, req *v1.StartLoginRequest) (*v1.StartLoginResponse, error) {
	p, err := s.checkLogin(ctx, req)
	if err != nil {
		return nil, err
	}
	id := ids.New()
	l := &login{done: make(chan struct{}), prompt: &v1.StartLoginResponse{LoginId: id.Proto(), ExpireTime: timestamppb.New(time.Now().Add(LoginTimeout))}}
	if req.GetDeviceUrl() != "" {
		err = l.byDevice(s.withHTTP(ctx), p.GetOauth(), req.GetDeviceUrl())
	} else {
		err = l.byRedirect(ctx, p.GetOauth(), req)
	}
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting() >= MaxLogins || s.life.Err() != nil {
		l.redirect.close()
		return nil, fault.Limit("%d logins are waiting already (MaxLogins); finish one, or let them lapse", MaxLogins)
	}
	s.logins[id] = l
	s.working.Go(func() {
		l.profile, l.err = s.drive(l, p)
		close(l.done)
		l.redirect.close()
	})
	return l.prompt, nil
}

// waiting counts the open logins, and forgets those that lapsed long ago. It is
// called with mu held.
func (s *Store) waiting() (n int) {
	for id, l := range s.logins {
		select {
		case <-l.done:
			if time.Since(l.prompt.GetExpireTime().AsTime()) > LoginTimeout {
				delete(s.logins, id)
			}
		default:
			n++
		}
	}
	return n
}

// checkLogin finds what would fail the login's end, before the user is troubled.
func (s *Store) checkLogin(ctx context.Context, req *v1.StartLoginRequest) (*v1.AuthProfile, error) {
	if req.GetProfile().GetOauth() == nil || req.GetFlow() == nil {
		return nil, fault.Invalid("a login needs an OAuth client, and an authorize URL or a device URL")
	}
	p, err := s.checked(req.GetProfile())
	if err != nil {
		return nil, err
	}
	if err := checkURL("authorize or device", req.GetAuthorizeUrl()+req.GetDeviceUrl()); err != nil {
		return nil, err
	}
	if old, err := s.find(ctx, p.Name); err == nil && (old.GetOauth() == nil || old.Provider != p.Provider) {
		return nil, fault.Exists("the auth profile %q holds another credential; give this one another --name, or remove that", p.Name)
	}
	return p, s.c.Vault.Ready(ctx)
}

func (s *Store) drive(l *login, p *v1.AuthProfile) (*v1.AuthProfile, error) {
	ctx, cancel := context.WithDeadline(s.withHTTP(s.life), l.prompt.GetExpireTime().AsTime())
	defer cancel()
	o := p.GetOauth()
	token, err := l.await(ctx)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, fault.State("the login was not finished in time (LoginTimeout is %v); start it again", LoginTimeout)
	} else if err != nil {
		return nil, fault.State("the login failed: %w; start it again", explain(err, o))
	}
	o.AccessToken, o.RefreshToken, o.ExpireTime = token.AccessToken, token.RefreshToken, s.expiry(token)
	return s.Add(context.WithoutCancel(ctx), p, true)
}

// FinishLogin waits for a login's end. pasted is the address that the browser
// was sent to, if it could not reach this machine, or "".
func (s *Store) FinishLogin(ctx context.Context, id ids.ID, pasted string) (*v1.AuthProfile, error) {
	s.mu.Lock()
	l := s.logins[id]
	s.mu.Unlock()
	if l == nil {
		return nil, fault.NotFound("there is no login %q; start it again", id)
	}
	if pasted != "" && (l.redirect == nil || !l.redirect.accept(pasted)) {
		return nil, fault.Invalid("that address is not this login's; copy the whole address that the browser ended on")
	}
	select {
	case <-l.done:
		return l.profile, l.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *login) byDevice(ctx context.Context, o *v1.OAuthCredential, address string) error {
	client := clientOf(o)
	client.Endpoint.DeviceAuthURL = address
	var options []oauth2.AuthCodeOption
	if client.ClientSecret != "" {
		options = append(options, oauth2.SetAuthURLParam("client_secret", client.ClientSecret))
	}
	device, err := client.DeviceAuth(ctx, options...)
	if err != nil {
		return fault.State("start the login: %w; check the device URL and the client id", explain(err, o))
	}
	if device.DeviceCode == "" || device.Interval < 0 || device.Interval > int64(LoginTimeout.Seconds()) {
		return fault.State("start the login: the answer is not a device authorization; check the device URL")
	}
	l.prompt.Url, l.prompt.UserCode = device.VerificationURI, device.UserCode
	if device.VerificationURIComplete != "" {
		l.prompt.Url = device.VerificationURIComplete
	}
	if !device.Expiry.IsZero() && time.Until(device.Expiry) < LoginTimeout {
		l.prompt.ExpireTime = timestamppb.New(device.Expiry)
	}
	l.await = func(ctx context.Context) (*oauth2.Token, error) { return client.DeviceAccessToken(ctx, device) }
	return nil
}

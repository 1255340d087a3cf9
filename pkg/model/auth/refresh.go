package auth

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/text"
)

// retryDelay spares a server that failed a refresh from a request for every model call.
const retryDelay = 5 * time.Second

// renewal is a profile with the secrets that a refresh gave it.
type renewal struct {
	profile *v1.AuthProfile
	secrets map[string]string
}

// fresh returns a login and its access token, after any refresh that is due.
// Callers share one refresh, which goes on when they stop waiting.
func (s *Store) fresh(ctx context.Context, p *v1.AuthProfile) (*v1.AuthProfile, string, error) {
	id := ids.Of(p.Id)
	s.mu.Lock()
	st := s.stateOf(id)
	if st.refreshing == nil && s.life.Err() == nil && (st.unsaved != nil || s.due(p, st)) {
		st.refreshing = make(chan struct{})
		s.working.Go(func() { s.refresh(context.WithoutCancel(ctx), id, st) })
	}
	done := st.refreshing
	s.mu.Unlock()
	if done != nil {
		select {
		case <-done:
		case <-ctx.Done():
			return nil, "", ctx.Err()
		}
	}
	s.mu.Lock()
	unsaved := st.unsaved
	s.mu.Unlock()
	if unsaved != nil {
		return unsaved.profile, unsaved.secrets[accessToken], nil
	}
	p, err := s.find(ctx, string(id))
	if err != nil {
		return nil, "", err
	}
	token, err := s.c.Vault.Read(ctx, scopeOf(p), accessToken)
	return p, token, err
}

// due is called with mu held.
func (s *Store) due(p *v1.AuthProfile, st *state) bool {
	o, now := p.GetOauth(), s.now()
	if !o.GetRefreshable() || now.Before(st.retryAt) {
		return false
	}
	expiry := o.GetExpireTime().AsTime()
	margin := min(RefreshMargin, max(0, expiry.Sub(p.GetUpdateTime().AsTime())/2))
	return st.rejected || o.GetExpireTime() != nil && !now.Before(expiry.Add(-margin))
}

func (s *Store) refresh(ctx context.Context, id ids.ID, st *state) {
	s.mu.Lock()
	next := st.unsaved
	s.mu.Unlock()
	var failure error
	if next == nil {
		next, failure = s.renew(ctx, id, st)
	}
	if next != nil {
		if err := s.keep(ctx, next, st); err == nil {
			next = nil
		} else {
			s.c.Log.Error("a refreshed login could not be saved, and is kept in memory until it can", "profile", next.profile.Name, "cause", err)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if failure != nil {
		st.failure, st.retryAt = fmt.Errorf("its refresh failed: %w", failure), s.now().Add(retryDelay)
	}
	if next != nil && next.secrets == nil {
		next = nil // only a note was lost
	}
	close(st.refreshing)
	st.refreshing, st.unsaved = nil, next
}

// renew asks the server for new tokens, if the saved profile still needs them.
func (s *Store) renew(ctx context.Context, id ids.ID, st *state) (*renewal, error) {
	p, err := s.find(ctx, string(id))
	s.mu.Lock()
	due := err == nil && s.due(p, st)
	s.mu.Unlock()
	if !due {
		return nil, err
	}
	o := proto.CloneOf(p.GetOauth())
	if o.RefreshToken, err = s.c.Vault.Read(ctx, scopeOf(p), refreshToken); err != nil {
		return nil, err
	}
	if o.ClientSecret, err = s.c.Vault.Read(ctx, scopeOf(p), clientSecret); err != nil {
		return nil, err
	}
	token, err := clientOf(o).TokenSource(s.withHTTP(ctx), &oauth2.Token{RefreshToken: o.RefreshToken}).Token()
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.ErrorCode == "invalid_grant" {
		p.GetOauth().Refreshable = false
		return &renewal{profile: p}, explain(err, o)
	} else if err != nil {
		return nil, explain(err, o)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	st.rejected, st.failure = false, nil
	p.GetOauth().ExpireTime, p.UpdateTime = s.expiry(token), timestamppb.New(s.now())
	// If the server sent no refresh token, the library repeats the old one.
	return &renewal{p, map[string]string{accessToken: token.AccessToken, refreshToken: token.RefreshToken}}, nil
}

// keep saves a renewal, unless its profile was replaced or removed meanwhile.
func (s *Store) keep(ctx context.Context, r *renewal, st *state) error {
	s.editing.Lock()
	defer s.editing.Unlock()
	s.mu.Lock()
	same := s.states[ids.Of(r.profile.Id)] == st
	s.mu.Unlock()
	if !same {
		return nil
	}
	return s.save(ctx, r.profile, r.secrets)
}

func (s *Store) expiry(token *oauth2.Token) *timestamppb.Timestamp {
	if token.Expiry.IsZero() {
		return nil
	}
	return timestamppb.New(s.now().Add(time.Until(token.Expiry)))
}

func (s *Store) withHTTP(ctx context.Context) context.Context {
	return context.WithValue(ctx, oauth2.HTTPClient, s.http)
}

func clientOf(o *v1.OAuthCredential) *oauth2.Config {
	c := &oauth2.Config{ClientID: o.GetClientId(), ClientSecret: o.GetClientSecret(), Scopes: o.GetScopes(), Endpoint: oauth2.Endpoint{TokenURL: o.GetTokenUrl()}}
	if c.ClientSecret == "" {
		c.Endpoint.AuthStyle = oauth2.AuthStyleInParams // guessing would send a one-time code twice
	}
	return c
}

// explain shortens a server's refusal, whose body may repeat what it was sent.
func explain(err error, o *v1.OAuthCredential) error {
	if late, ok := errors.AsType[*url.Error](err); ok && late.Timeout() {
		return fmt.Errorf("the authorization server did not answer within %v (auth.ServerTimeout)", ServerTimeout)
	}
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return err
	}
	said := strings.TrimSpace(refusal.Response.Status + " " + refusal.ErrorCode + " " + refusal.ErrorDescription)
	for _, secret := range []string{o.GetRefreshToken(), o.GetClientSecret()} {
		if secret != "" {
			said = strings.ReplaceAll(said, secret, "…")
		}
	}
	return fmt.Errorf("the authorization server answered %s", text.Line(text.Valid(said), 200))
}

package token

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/store"
)

func setUp(t *testing.T) *Store {
	t.Helper()
	t.Parallel()
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return New(db)
}

func TestRevokingOrExpiringEndsATokenAndItsOpenCalls(t *testing.T) {
	s := setUp(t)
	for name, end := range map[string]func(*v1.Token){
		"revoked": func(token *v1.Token) {
			if _, err := s.Revoke(t.Context(), ids.Of(token.Id)); err != nil {
				t.Fatal(err)
			}
		},
		"expired": func(token *v1.Token) { s.now = token.ExpireTime.AsTime },
	} {
		token, secret, err := s.Create(t.Context(), &v1.CreateTokenRequest{Principal: "CI", Ttl: durationpb.New(time.Hour)})
		if err != nil {
			t.Fatal(err)
		}
		if c, err := s.Authenticate(t.Context(), secret); err != nil || c.Principal != "ci" || !c.Has(v1.Right_RIGHT_RUN) || c.Has(v1.Right_RIGHT_APPROVE) {
			t.Fatalf("a new token is %+v, %v", c, err)
		}
		if name == "expired" {
			s.now = func() time.Time { return token.ExpireTime.AsTime().Add(-time.Millisecond) }
		}
		held, release := s.Hold(t.Context(), secret)
		end(token)
		<-held.Done()
		release()
		_, err = s.Authenticate(t.Context(), secret)
		left, _, _ := s.List(t.Context(), &v1.ListTokensRequest{})
		if !errors.Is(err, ErrEnded) || !errors.Is(context.Cause(held), ErrEnded) || len(left) > 0 {
			t.Errorf("%s: a new call gets %v, an open one %v, and the list has %v", name, err, context.Cause(held), left)
		}
	}
}

func TestBadTokensAreRefused(t *testing.T) {
	s := setUp(t)
	if _, _, err := s.Create(t.Context(), &v1.CreateTokenRequest{Principal: strings.Repeat("p", MaxPrincipalBytes), Label: strings.Repeat("l", MaxLabelBytes)}); err != nil {
		t.Errorf("at the limits: %v", err)
	}
	for want, req := range map[string]*v1.CreateTokenRequest{
		"MaxPrincipalBytes": {Principal: strings.Repeat("p", MaxPrincipalBytes+1)},
		"MaxLabelBytes":     {Principal: "p", Label: strings.Repeat("l", MaxLabelBytes+1)},
		`"" cannot`:         {},
		`"a b" cannot`:      {Principal: "a b"},
		"out of range":      {Principal: "p", Ttl: durationpb.New(-time.Hour)},
		"lifetime":          {Principal: "p", Ttl: &durationpb.Duration{Seconds: 1 << 38}},
		"are among":         {Principal: "p", Rights: []v1.Right{v1.Right_RIGHT_NODE}},
		"stand alone":       {Principal: "p", Rights: []v1.Right{v1.Right_RIGHT_RELAY, v1.Right_RIGHT_READ}},
	} {
		if _, _, err := s.Create(t.Context(), req); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestALinkEndsAfterItsLifetime(t *testing.T) {
	s, made := setUp(t), time.Now()
	s.now = func() time.Time { return made }
	_, code, err := s.CreateLink(t.Context(), "owner")
	if err != nil {
		t.Fatal(err)
	}
	for after, want := range map[time.Duration]error{LinkLifetime - time.Second: nil, LinkLifetime: ErrEnded} {
		s.now = func() time.Time { return made.Add(after) }
		if _, err := s.Authenticate(t.Context(), code); !errors.Is(err, want) {
			t.Errorf("after %v: got %v, want %v", after, err, want)
		}
	}
}

package api

import (
	"context"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/token"
)

// Tokens serves TokenService.
type Tokens struct {
	Store *token.Store
	// PauseRoutines pauses those of a token, and returns how many.
	PauseRoutines func(context.Context, *v1.Token) (int32, error)
}

// CreateToken makes a token.
func (s Tokens) CreateToken(ctx context.Context, req *v1.CreateTokenRequest) (*v1.CreateTokenResponse, error) {
	t, secret, err := s.Store.Create(ctx, req)
	return &v1.CreateTokenResponse{Token: t, Secret: secret}, err
}

// ListTokens lists tokens.
func (s Tokens) ListTokens(ctx context.Context, req *v1.ListTokensRequest) (*v1.ListTokensResponse, error) {
	tokens, next, err := s.Store.List(ctx, req)
	return &v1.ListTokensResponse{Tokens: tokens, NextPageToken: next}, err
}

// RevokeToken ends a token.
func (s Tokens) RevokeToken(ctx context.Context, req *v1.RevokeTokenRequest) (*v1.RevokeTokenResponse, error) {
	t, err := s.Store.Revoke(ctx, ids.Of(req.GetTokenId()))
	if err != nil {
		return nil, err
	}
	// The caller may have revoked its own token, which ends ctx.
	paused, err := s.PauseRoutines(context.WithoutCancel(ctx), t)
	return &v1.RevokeTokenResponse{Token: t, PausedRoutines: paused}, err
}

// ConfirmToken turns on a token that came from a backup.
func (s Tokens) ConfirmToken(ctx context.Context, req *v1.ConfirmTokenRequest) (*v1.ConfirmTokenResponse, error) {
	t, err := s.Store.Confirm(ctx, ids.Of(req.GetTokenId()))
	return &v1.ConfirmTokenResponse{Token: t}, err
}

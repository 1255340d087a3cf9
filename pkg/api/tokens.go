package api

import (
	"context"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/token"
)

// Tokens serves TokenService.
type Tokens struct{ Store *token.Store }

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
	return &v1.RevokeTokenResponse{Token: t}, err
}

package api

import (
	"context"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/model/auth"
)

// Auth serves AuthService.
type Auth struct{ Store *auth.Store }

// AddAuthProfile saves a profile.
func (s Auth) AddAuthProfile(ctx context.Context, req *v1.AddAuthProfileRequest) (*v1.AddAuthProfileResponse, error) {
	profile, err := s.Store.Add(ctx, req.GetProfile(), req.GetReplace())
	return &v1.AddAuthProfileResponse{Profile: profile}, err
}

// StartLogin begins a login.
func (s Auth) StartLogin(ctx context.Context, req *v1.StartLoginRequest) (*v1.StartLoginResponse, error) {
	return s.Store.StartLogin(ctx, req)
}

// FinishLogin waits for a login.
func (s Auth) FinishLogin(ctx context.Context, req *v1.FinishLoginRequest) (*v1.FinishLoginResponse, error) {
	profile, err := s.Store.FinishLogin(ctx, ids.Of(req.GetLoginId()), req.GetRedirectUrl())
	return &v1.FinishLoginResponse{Profile: profile}, err
}

// ListAuthProfiles lists profiles.
func (s Auth) ListAuthProfiles(ctx context.Context, req *v1.ListAuthProfilesRequest) (*v1.ListAuthProfilesResponse, error) {
	all, err := s.Store.List(ctx, req.GetProvider())
	if err != nil {
		return nil, err
	}
	profiles, next, err := page.Of(all, req)
	return &v1.ListAuthProfilesResponse{Profiles: profiles, NextPageToken: next}, err
}

// GetAuthHealth judges the profiles.
func (s Auth) GetAuthHealth(ctx context.Context, req *v1.GetAuthHealthRequest) (*v1.GetAuthHealthResponse, error) {
	all, summary, err := s.Store.Health(ctx)
	if err != nil {
		return nil, err
	}
	profiles, next, err := page.Of(all, req)
	return &v1.GetAuthHealthResponse{Summary: summary, Profiles: profiles, NextPageToken: next}, err
}

// RemoveAuthProfile removes a profile.
func (s Auth) RemoveAuthProfile(ctx context.Context, req *v1.RemoveAuthProfileRequest) (*v1.RemoveAuthProfileResponse, error) {
	profile, err := s.Store.Remove(ctx, req.GetProfile())
	return &v1.RemoveAuthProfileResponse{Profile: profile}, err
}

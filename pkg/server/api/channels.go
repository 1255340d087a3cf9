package api

import (
	"context"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/server/channel"
)

// Channels serves ChannelService.
type Channels struct{ Hub *channel.Hub }

// CreateChannel adds a channel.
func (s Channels) CreateChannel(ctx context.Context, req *v1.CreateChannelRequest) (*v1.CreateChannelResponse, error) {
	return s.Hub.Create(ctx, req)
}

// ListChannels lists channels.
func (s Channels) ListChannels(ctx context.Context, req *v1.ListChannelsRequest) (*v1.ListChannelsResponse, error) {
	if !access.From(ctx).Sees(access.OwnerPrincipal) {
		return nil, fault.Denied("the channels are the owner's; listing them needs the admin right")
	}
	all, err := s.Hub.List(ctx)
	if err != nil {
		return nil, err
	}
	channels, next, err := page.Of(all, req)
	return &v1.ListChannelsResponse{Channels: channels, NextPageToken: next}, err
}

// TestChannel sends a message.
func (s Channels) TestChannel(ctx context.Context, req *v1.TestChannelRequest) (*v1.TestChannelResponse, error) {
	notes, err := s.Hub.Test(ctx, req.Channel)
	return &v1.TestChannelResponse{Notes: notes}, err
}

// UpdateChannel pauses a channel, or resumes it.
func (s Channels) UpdateChannel(ctx context.Context, req *v1.UpdateChannelRequest) (*v1.UpdateChannelResponse, error) {
	c, err := s.Hub.Update(ctx, req)
	return &v1.UpdateChannelResponse{Channel: c}, err
}

// DeleteChannel removes a channel.
func (s Channels) DeleteChannel(ctx context.Context, req *v1.DeleteChannelRequest) (*v1.DeleteChannelResponse, error) {
	return &v1.DeleteChannelResponse{}, s.Hub.Delete(ctx, req.Channel)
}

// PairChannel confirms a code.
func (s Channels) PairChannel(ctx context.Context, req *v1.PairChannelRequest) (*v1.PairChannelResponse, error) {
	return s.Hub.Pair(ctx, req.Code)
}

// UnpairChannel stops hearing a person or a group.
func (s Channels) UnpairChannel(ctx context.Context, req *v1.UnpairChannelRequest) (*v1.UnpairChannelResponse, error) {
	peer, err := s.Hub.Unpair(ctx, req)
	return &v1.UnpairChannelResponse{Peer: peer}, err
}

package api

import (
	"context"
	"net/http"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/server/console"
)

// ChatCommands are the commands of the chat. They are a client's code, so they
// reach the daemon only through the API that they are given.
type ChatCommands interface {
	List(ctx context.Context, api http.RoundTripper, session string) ([]*v1.PromptCommand, error)
	Run(ctx context.Context, api http.RoundTripper, req *v1.RunChatCommandRequest) (*v1.RunChatCommandResponse, error)
}

// Console serves ConsoleService.
type Console struct {
	Server   *Server
	Devices  console.Devices
	Doctor   *console.Doctor
	Tokens   Tokens
	Commands ChatCommands
}

func (h Console) CreateConsoleLink(ctx context.Context, req *v1.CreateConsoleLinkRequest) (*v1.CreateConsoleLinkResponse, error) {
	return h.Devices.Link(ctx, req.Remote)
}

func (h Console) PairDevice(ctx context.Context, req *v1.PairDeviceRequest) (*v1.PairDeviceResponse, error) {
	return h.Devices.Pair(ctx, req)
}

func (h Console) ListDevices(ctx context.Context, req *v1.ListDevicesRequest) (*v1.ListDevicesResponse, error) {
	all, err := h.Devices.List(ctx)
	if err != nil {
		return nil, err
	}
	devices, next, err := page.Of(all, req)
	return &v1.ListDevicesResponse{Devices: devices, NextPageToken: next}, err
}

func (h Console) RevokeDevice(ctx context.Context, req *v1.RevokeDeviceRequest) (*v1.RevokeDeviceResponse, error) {
	device, err := h.Devices.Find(ctx, ids.Of(req.DeviceId))
	if err != nil {
		return nil, err
	}
	revoked, err := h.Tokens.RevokeToken(ctx, &v1.RevokeTokenRequest{TokenId: device.Id})
	return &v1.RevokeDeviceResponse{Device: device, PausedRoutines: revoked.GetPausedRoutines()}, err
}

func (h Console) GetPushKey(context.Context, *v1.GetPushKeyRequest) (*v1.GetPushKeyResponse, error) {
	key, err := h.Devices.Push.PublicKey()
	return &v1.GetPushKeyResponse{PublicKey: key}, err
}

func (h Console) SetPushSubscription(ctx context.Context, req *v1.SetPushSubscriptionRequest) (*v1.SetPushSubscriptionResponse, error) {
	return &v1.SetPushSubscriptionResponse{}, h.Devices.Push.Subscribe(ctx, req.Subscription)
}

func (h Console) TestPush(ctx context.Context, _ *v1.TestPushRequest) (*v1.TestPushResponse, error) {
	return &v1.TestPushResponse{}, h.Devices.Push.Test(ctx)
}

func (h Console) Diagnose(ctx context.Context, _ *v1.DiagnoseRequest) (*v1.DiagnoseResponse, error) {
	findings, err := h.Doctor.Diagnose(ctx)
	return &v1.DiagnoseResponse{Findings: findings}, err
}

func (h Console) ListChatCommands(ctx context.Context, req *v1.ListChatCommandsRequest) (*v1.ListChatCommandsResponse, error) {
	all, err := h.Commands.List(ctx, h.Server.Inside(ctx), req.Session)
	if err != nil {
		return nil, err
	}
	commands, next, err := page.Of(all, req)
	return &v1.ListChatCommandsResponse{Commands: commands, NextPageToken: next}, err
}

func (h Console) RunChatCommand(ctx context.Context, req *v1.RunChatCommandRequest) (*v1.RunChatCommandResponse, error) {
	return h.Commands.Run(ctx, h.Server.Inside(ctx), req)
}

package console

import (
	"cmp"
	"context"
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/safety/token"
)

const (
	nameRunes = 48
	// groupLetters is how many letters of a code are written together.
	groupLetters = 4
)

// Devices signs browsers in and out. A device is a token, so whatever ends a token ends a device.
type Devices struct {
	Tokens  *token.Store
	Address Address
	Push    *Push
}

// Link returns a link that signs one browser in, as the caller's principal.
func (d Devices) Link(ctx context.Context, remote bool) (_ *v1.CreateConsoleLinkResponse, err error) {
	origin := d.Address.local()
	if remote {
		if origin, err = d.Address.remote(); err != nil {
			return nil, err
		}
	}
	t, code, err := d.Tokens.CreateLink(ctx, access.From(ctx).Principal)
	if err != nil {
		return nil, err
	}
	var groups []string
	for group := range slices.Chunk([]byte(code), groupLetters) {
		groups = append(groups, string(group))
	}
	return &v1.CreateConsoleLinkResponse{Url: origin + Path + "#/pair/" + code, Code: strings.Join(groups, "-"), ExpireTime: t.ExpireTime}, nil
}

// Pair exchanges the link that the caller came with for a device's token.
func (d Devices) Pair(ctx context.Context, req *v1.PairDeviceRequest) (*v1.PairDeviceResponse, error) {
	name := cmp.Or(text.Line(req.Name, nameRunes), "A browser")
	t, secret, err := d.Tokens.Pair(ctx, access.From(ctx), name, req.Secret)
	if err != nil {
		return nil, err
	}
	return &v1.PairDeviceResponse{Device: deviceOf(t), Secret: secret}, nil
}

// List returns the devices that the caller may see.
func (d Devices) List(ctx context.Context) ([]*v1.Device, error) {
	caller := access.From(ctx)
	tokens, err := d.Tokens.Devices(ctx, caller)
	if err != nil {
		return nil, err
	}
	subscribed, err := d.Push.subscribers(ctx)
	all := make([]*v1.Device, len(tokens))
	for i, t := range tokens {
		all[i] = deviceOf(t)
		all[i].Current = ids.Of(t.Id) == caller.Token
		all[i].Push = slices.Contains(subscribed, ids.Of(t.Id))
	}
	return all, err
}

// Find returns a device that the caller may see.
func (d Devices) Find(ctx context.Context, id ids.ID) (*v1.Device, error) {
	all, err := d.List(ctx)
	if at := slices.IndexFunc(all, func(device *v1.Device) bool { return ids.Of(device.Id) == id }); at >= 0 {
		return all[at], nil
	}
	return nil, cmp.Or(err, fault.NotFound("there is no device %q; `palyra console devices` shows them", id))
}

func deviceOf(t *v1.Token) *v1.Device {
	return &v1.Device{Id: t.Id, Name: t.Label, Principal: t.Principal, CreateTime: t.CreateTime, Suspended: t.Suspended}
}

package client

import (
	"context"
	"strings"
	"time"

	"connectrpc.com/connect"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"
	"github.com/palyra/palyra/pkg/base/build"
)

const versionTimeout = 3 * time.Second

const olderAdvice = "The daemon may be older than this program: " +
	"check with `palyra daemon status`, and replace it with `palyra daemon restart` on its machine"

// encoding returns how requests are written. A daemon skips a binary field that it does not know, so an older one
// would work in the user's own files when asked for a copy. In JSON it refuses that request, and serves the rest.
func (c *Client) encoding() connect.ClientOption {
	if c.mayBeOlder != nil && c.mayBeOlder() {
		return connect.WithProtoJSON()
	}
	return connect.WithClientOptions()
}

// daemonMayBeOlder reports whether the daemon may lack some of this client's API.
func (c *Client) daemonMayBeOlder() bool {
	ours := build.Stamp{Version: build.Version}
	if c.local != nil {
		d, running := c.local.home.Running()
		return running && ours.After(build.Stamp{Version: d.Version})
	}
	ctx, cancel := context.WithTimeout(context.Background(), versionTimeout)
	defer cancel()
	gateway := palyrav1connect.NewGatewayServiceClient(c.http, c.base, connect.WithReadMaxBytes(maxMessageBytes))
	health, err := gateway.GetHealth(ctx, &v1.GetHealthRequest{})
	return err != nil || ours.After(build.Stamp{Version: health.Version})
}

// rpcMessage returns what an RPC's error says, and the next step if the daemon did not know the request.
func rpcMessage(rpc *connect.Error) string {
	said := rpc.Message()
	if rpc.Code() == connect.CodeUnimplemented {
		return "the daemon does not know this call (" + said + "). " + olderAdvice
	}
	if rpc.Code() == connect.CodeInvalidArgument && strings.HasPrefix(said, "unmarshal ") {
		for _, unknown := range []string{"unknown field", "invalid value for enum"} {
			if at := strings.Index(said, unknown); at >= 0 {
				return "the daemon does not know all of this request (" + said[at:] + "). " + olderAdvice
			}
		}
	}
	return said
}

package cli

import (
	"context"
	"net"
	"os"
	"strings"

	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
)

// nodeCommands are those for the daemon's side. The host adds join and run.
func nodeCommands() []*cli.Command {
	return []*cli.Command{kit.Group("node", "Let agents work on other machines",
		kit.Command("pair", "", "Print a single-use code with which another machine can join", pairNode,
			&cli.StringFlag{Name: "name", Usage: "the node's `NAME` (default: its host name)"},
			&cli.StringFlag{Name: "principal", Usage: "the `PRINCIPAL` whose runs may use it (default: you)"}),
		kit.Command("list", "", "List nodes", listNodes),
		kit.Command("show", "NODE", "Show a node", func(ctx context.Context, c *kit.Call) error {
			res, err := c.Client.Nodes().GetNode(ctx, &v1.GetNodeRequest{Node: c.Arg(0)})
			if err != nil {
				return err
			}
			return c.Record(res.Node, func(out *output.Stream) { showNode(out, res.Node) })
		}),
		kit.Command("revoke", "NODE", "Lock a node out, and cut its connection", func(ctx context.Context, c *kit.Call) error {
			res, err := c.Client.Nodes().RevokeNode(ctx, &v1.RevokeNodeRequest{Node: c.Arg(0)})
			if err != nil {
				return err
			}
			return c.Done(res.Node, "Revoked the node %s.", res.Node.Name)
		}))}
}

func pairNode(ctx context.Context, c *kit.Call) error {
	res, err := c.Client.Nodes().PairNode(ctx, &v1.PairNodeRequest{Name: c.String("name"), Principal: c.String("principal")})
	if err != nil {
		return err
	}
	host, port, _ := net.SplitHostPort(res.Address)
	if net.ParseIP(host).IsUnspecified() {
		host, _ = os.Hostname()
	}
	c.Err.Linef(output.Dim, "On the other machine, before %s:\n  palyra node join %s %s\n  palyra node run --root FOLDER",
		output.Time(res.ExpireTime), net.JoinHostPort(host, port), res.Code)
	return c.Done(res, "%s", res.Code)
}

func listNodes(ctx context.Context, c *kit.Call) error {
	all, err := kit.Collect(c, func(size int32, token string) ([]*v1.Node, string, error) {
		res, err := c.Client.Nodes().ListNodes(ctx, &v1.ListNodesRequest{PageSize: size, PageToken: token})
		return res.GetNodes(), res.GetNextPageToken(), err
	})
	if err != nil {
		return err
	}
	return output.List(c.Printer, all, "There are no nodes. `palyra node pair` adds one.", "NAME STATE PLATFORM SEEN LABELS", func(n *v1.Node) []string {
		return []string{n.Name, output.Word(n.State), n.Info.GetPlatform(), output.Time(n.SeenTime), strings.Join(n.Info.GetLabels(), ", ")}
	})
}

func showNode(out *output.Stream, n *v1.Node) {
	info := n.Info
	out.Fields("id", n.Id.GetUlid(), "name", n.Name, "state", output.Word(n.State), "principal", n.Principal, "platform", info.GetPlatform(),
		"version", info.GetVersion(), "labels", strings.Join(info.GetLabels(), ", "), "roots", strings.Join(info.GetRoots(), ", "),
		"tools", strings.Join(info.GetTools(), ", "), "sandbox", info.GetSandbox(), "joined", output.Time(n.CreateTime),
		"seen", output.Time(n.SeenTime), "certificate until", output.Time(n.CertificateExpireTime))
}

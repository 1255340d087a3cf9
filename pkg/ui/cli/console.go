package cli

import (
	"context"
	"time"

	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
)

func consoleCommand() *cli.Command {
	cmd := kit.Command("console", "", "Open the web console in your browser, signed in", openConsole,
		noOpenFlag(),
		&cli.BoolFlag{Name: "phone", Local: true, Usage: "show a QR code that signs a phone in"})
	cmd.Commands = []*cli.Command{
		kit.Command("devices", "", "List the browsers that are signed in", listDevices, kit.LimitFlag()),
		kit.Command("revoke", "DEVICE", "Sign a device out, by its id", revokeDevice),
	}
	return cmd
}

func noOpenFlag() cli.Flag {
	return &cli.BoolFlag{Name: "no-open", Local: true, Usage: "only print the console's link"}
}

func openConsole(ctx context.Context, c *kit.Call) error {
	link, err := c.Client.Console().CreateConsoleLink(ctx, &v1.CreateConsoleLinkRequest{Remote: c.Bool("phone")})
	if err != nil {
		return err
	}
	if !c.Bool("phone") {
		return showLink(c, link)
	}
	return c.Record(link, func(out *output.Stream) {
		kit.DrawQRCode(out, link.Url)
		out.Linef(output.Plain, "%s", link.Url)
		c.Err.Linef(output.Dim, "Scan it, or in the installed app enter %s. %s", link.Code, lasts(link))
	})
}

// showLink prints a link, and opens it unless a program is reading.
func showLink(c *kit.Call, link *v1.CreateConsoleLinkResponse) error {
	return c.Record(link, func(out *output.Stream) {
		out.Linef(output.Plain, "%s", link.Url)
		if !c.Bool("no-open") && kit.Browse(link.Url) == nil {
			c.Err.Linef(output.Dim, "Opening your browser. If it does not come up, open the link yourself. %s", lasts(link))
		} else {
			c.Err.Linef(output.Dim, "Open this link to sign in. %s", lasts(link))
		}
	})
}

func lasts(link *v1.CreateConsoleLinkResponse) string {
	return "It works once, until " + link.ExpireTime.AsTime().In(time.Local).Format("15:04") + "."
}

func allDevices(ctx context.Context, c *kit.Call) ([]*v1.Device, error) {
	return kit.Collect(c, func(size int32, token string) ([]*v1.Device, string, error) {
		res, err := c.Client.Console().ListDevices(ctx, &v1.ListDevicesRequest{PageSize: size, PageToken: token})
		return res.GetDevices(), res.GetNextPageToken(), err
	})
}

func listDevices(ctx context.Context, c *kit.Call) error {
	all, err := allDevices(ctx, c)
	if err != nil {
		return err
	}
	return output.List(c.Printer, all, "No device is signed in. `palyra console` signs one in.", "ID SINCE PUSH NAME", func(d *v1.Device) []string {
		return []string{d.Id.GetUlid(), output.Time(d.CreateTime), yesOrBlank(d.Push), d.Name}
	})
}

func revokeDevice(ctx context.Context, c *kit.Call) error {
	id, err := kit.FindID("device", c.Arg(0), func() ([]*v1.Device, error) { return allDevices(ctx, c) })
	if err != nil {
		return err
	}
	res, err := c.Client.Console().RevokeDevice(ctx, &v1.RevokeDeviceRequest{DeviceId: id})
	if err != nil {
		return err
	}
	return c.Done(res.Device, "Signed out %s. Routines paused: %d.", res.Device.Name, res.PausedRoutines)
}

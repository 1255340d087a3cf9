package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
)

func channelsCommand() *cli.Command {
	return kit.Group("channels", "Get answers and questions by Telegram, ntfy or a webhook",
		kit.Command("add", "[KIND]", "Add a channel: telegram, ntfy or webhook. At a terminal, it asks for what the flags leave out",
			addChannel, channelFlags()...),
		kit.Command("list", "", "List channels, and how each is doing", listChannels),
		kit.Command("test", "[CHANNEL]", "Send a message, to see that a channel works", func(ctx context.Context, c *kit.Call) error {
			name, err := channelMeant(ctx, c)
			if err != nil {
				return err
			}
			return testChannel(ctx, c, name)
		}),
		kit.Command("pair", "CODE", "Confirm the code that a bot gave; its person can then do all that you can in a chat",
			func(ctx context.Context, c *kit.Call) error { return pairChannel(ctx, c, c.Arg(0)) }),
		kit.Command("unpair", "CHANNEL WHO", "Stop hearing a person or a group, by name or number", unpairChannel),
		kit.Command("pause", "CHANNEL", "Have a channel neither listen nor send", pauseChannel(true)),
		kit.Command("resume", "CHANNEL", "Have a paused channel work again", pauseChannel(false)),
		kit.Command("remove", "CHANNEL", "Remove a channel with its secrets; its sessions stay", removeChannel, kit.YesFlag()),
	)
}

func allChannels(ctx context.Context, c *kit.Call) ([]*v1.ChatChannel, error) {
	return kit.Collect(c, func(size int32, token string) ([]*v1.ChatChannel, string, error) {
		res, err := c.Client.Channels().ListChannels(ctx, &v1.ListChannelsRequest{PageSize: size, PageToken: token})
		return res.GetChannels(), res.GetNextPageToken(), err
	})
}

// channelMeant returns the channel that was named, or else the only one.
func channelMeant(ctx context.Context, c *kit.Call) (string, error) {
	if c.Arg(0) != "" {
		return c.Arg(0), nil
	}
	all, err := allChannels(ctx, c)
	switch {
	case err != nil:
		return "", err
	case len(all) == 0:
		return "", fault.State("there are no channels; `palyra channels add` adds one")
	case len(all) > 1:
		return "", kit.Misuse(c.Command, "there are several channels, so name one")
	}
	return all[0].Name, nil
}

func peerName(p *v1.ChannelPeer) string {
	if p.Name == "" {
		return p.Key
	}
	return fmt.Sprintf("%s (%s)", p.Name, p.Key)
}

func peerNames(ch *v1.ChatChannel) string {
	var names []string
	for _, p := range slices.Concat(ch.People, ch.Groups) {
		names = append(names, peerName(p))
	}
	return strings.Join(names, ", ")
}

func listChannels(ctx context.Context, c *kit.Call) error {
	all, err := allChannels(ctx, c)
	if err != nil {
		return err
	}
	err = output.List(c.Printer, all, "There are no channels. `palyra channels add` adds one.", "NAME KIND ADDRESS STATE WAITING SENT HEARS",
		func(ch *v1.ChatChannel) []string {
			state := "ok"
			if ch.Paused {
				state = "paused"
			} else if ch.Problem != "" {
				state = "problem"
			}
			return []string{ch.Name, output.Word(ch.Kind), ch.Address, state, fmt.Sprint(ch.Waiting), cmp.Or(output.Time(ch.SendTime), "never"), peerNames(ch)}
		})
	for _, ch := range all {
		if ch.Problem != "" {
			c.Err.Linef(output.Yellow, "%s: %s", ch.Name, ch.Problem)
		}
	}
	return err
}

func testChannel(ctx context.Context, c *kit.Call, name string) error {
	res, err := c.Client.Channels().TestChannel(ctx, &v1.TestChannelRequest{Channel: name})
	if err != nil {
		return err
	}
	return c.Done(res, "%s", strings.Join(append([]string{"The channel " + name + " has sent a test message."}, res.Notes...), "\n"))
}

func pairChannel(ctx context.Context, c *kit.Call, code string) error {
	res, err := c.Client.Channels().PairChannel(ctx, &v1.PairChannelRequest{Code: code})
	if err != nil {
		return err
	}
	if res.Group {
		return c.Done(res, "The channel %s now answers its paired people in the group %s.", res.Channel, peerName(res.Peer))
	}
	return c.Done(res, "Paired %s, who can now run agents on this machine through the channel %s.", peerName(res.Peer), res.Channel)
}

func unpairChannel(ctx context.Context, c *kit.Call) error {
	res, err := c.Client.Channels().UnpairChannel(ctx, &v1.UnpairChannelRequest{Channel: c.Arg(0), Peer: c.Arg(1)})
	if err != nil {
		return err
	}
	return c.Done(res, "%s is no longer heard. Routines that they added go on; see `palyra cron list`.", peerName(res.Peer))
}

func pauseChannel(paused bool) func(context.Context, *kit.Call) error {
	return func(ctx context.Context, c *kit.Call) error {
		res, err := c.Client.Channels().UpdateChannel(ctx, &v1.UpdateChannelRequest{Channel: c.Arg(0), Paused: &paused})
		switch {
		case err != nil:
			return err
		case paused:
			return c.Done(res.Channel, "The channel %s is paused.", res.Channel.Name)
		case len(res.Channel.People) > 0:
			return c.Done(res.Channel, "The channel %s works again, and hears %s.", res.Channel.Name, peerNames(res.Channel))
		}
		return c.Done(res.Channel, "The channel %s works again.", res.Channel.Name)
	}
}

func removeChannel(ctx context.Context, c *kit.Call) error {
	if c.CanAsk() {
		if err := c.Confirm(ctx, fmt.Sprintf("Remove the channel %q, and the messages that wait for it?", c.Arg(0))); err != nil {
			return err
		}
	}
	res, err := c.Client.Channels().DeleteChannel(ctx, &v1.DeleteChannelRequest{Channel: c.Arg(0)})
	if err != nil {
		return err
	}
	return c.Done(res, "Removed the channel %s. Routines that chose it now report to the others.", c.Arg(0))
}

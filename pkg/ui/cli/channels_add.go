package cli

import (
	"cmp"
	"context"
	"strings"

	"connectrpc.com/connect"
	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
)

const (
	webhookChannel  = v1.ChannelKind_CHANNEL_KIND_WEBHOOK
	ntfyChannel     = v1.ChannelKind_CHANNEL_KIND_NTFY
	telegramChannel = v1.ChannelKind_CHANNEL_KIND_TELEGRAM
)

func channelFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "name", Usage: "a `NAME` to call it by (default: its kind)"},
		&cli.StringFlag{Name: "url", Usage: "the webhook's `URL`, or your own server of ntfy or of the Bot API"},
		&cli.StringFlag{Name: "topic", Usage: "ntfy's `TOPIC` (default: one that nobody can guess)"},
		&cli.BoolFlag{Name: "token-stdin", Usage: "read ntfy's access token or the webhook's secret from standard input, as a bot's token always is"},
		&cli.StringSliceFlag{Name: "user", Usage: "pair the Telegram user with this `NUMBER`, without a code"},
		&cli.StringFlag{Name: "agent", Usage: "the `AGENT` that chats begin with"},
		modelFlag(),
		&cli.StringFlag{Name: "workspace", Usage: "the `FOLDER` that chats work in (default: the agent's, or a scratch folder)"},
		&cli.BoolFlag{Name: "replace", Usage: "give the channel of this name new settings, and keep its people"},
	}
}

func addChannel(ctx context.Context, c *kit.Call) error {
	req, err := channelFromFlags(ctx, c)
	if err != nil {
		return err
	}
	guided := c.Interactive() && c.Format == output.Text
	if guided {
		if err := askForChannel(ctx, c, req); err != nil {
			return err
		}
	}
	if req.Token == "" && (c.Bool("token-stdin") || req.Channel.Kind == telegramChannel) {
		if req.Token, err = readHidden(ctx, c, "Token"); err != nil {
			return err
		}
		if strings.TrimSpace(req.Token) == "" {
			return fault.Invalid("standard input had no token; pipe it in, as with `printenv TOKEN | palyra channels add %s`", c.Arg(0))
		}
	}
	res, err := c.Client.Channels().CreateChannel(ctx, req)
	if err != nil {
		return err
	}
	if err := c.Record(res, func(out *output.Stream) { describeNewChannel(out, res, guided) }); err != nil {
		return err
	}
	if req.Channel.Kind == telegramChannel {
		// The channel is of use without a model, to carry questions.
		check, err := checkUnattendedModel(ctx, c, req.Channel.Agent, req.Channel.Model)
		if err == nil && check.Problem != "" {
			c.Err.Linef(output.Yellow, "Warning: chats don't see your shell: %s", check.Problem)
		}
	}
	if !guided {
		return nil
	}
	return finishChannel(ctx, c, res.Channel)
}

func channelFromFlags(ctx context.Context, c *kit.Call) (_ *v1.CreateChannelRequest, err error) {
	word := c.Arg(0)
	if word == "" && c.Interactive() {
		c.Err.Linef(output.Plain, "  telegram  a whole chat with your agent, with buttons for its questions")
		c.Err.Linef(output.Plain, "  ntfy      notifications on your phone, with no account")
		c.Err.Linef(output.Plain, "  webhook   signed JSON for a program of yours")
		if word, err = c.Ask(ctx, "Which kind? [telegram]"); err != nil {
			return nil, err
		}
		word = cmp.Or(word, "telegram")
	}
	kind, err := output.ParseWord[v1.ChannelKind](word)
	if err != nil || kind == 0 {
		return nil, kit.Misuse(c.Command, "say which kind of channel: telegram, ntfy or webhook")
	}
	ch := &v1.ChatChannel{Name: c.String("name"), Kind: kind, Agent: c.String("agent"), Model: home.AbsModel(c.String("model"))}
	if kind == telegramChannel && ch.Agent == "" {
		ch.Model = cmp.Or(ch.Model, c.Client.Caller.GetEnv()["PALYRA_MODEL"]) // its chats will not have this shell's environment
	}
	for _, key := range c.StringSlice("user") {
		ch.People = append(ch.People, &v1.ChannelPeer{Key: key})
	}
	if c.String("workspace") != "" {
		ch.Workspace, err = workspaceOf(c)
	}
	return &v1.CreateChannelRequest{Channel: ch, Url: c.String("url"), Topic: c.String("topic"), Replace: c.Bool("replace")}, err
}

// askForChannel asks for what the flags have left out.
func askForChannel(ctx context.Context, c *kit.Call, req *v1.CreateChannelRequest) (err error) {
	switch kind := req.Channel.Kind; {
	case kind == telegramChannel:
		c.Err.Linef(output.Plain, "In Telegram, send /newbot to @BotFather. It asks for a name, and gives you a token.")
		req.Token, err = readHidden(ctx, c, "The bot's token")
	case kind == webhookChannel && req.Url == "":
		req.Url, err = c.Ask(ctx, "The URL to post to:")
	case kind == ntfyChannel && req.Url == "" && req.Topic == "":
		if req.Url, err = c.Ask(ctx, "The server [https://ntfy.sh]:"); err != nil {
			return err
		}
		if req.Topic, err = c.Ask(ctx, "The topic [one that nobody can guess]:"); err != nil {
			return err
		}
		req.Token, err = readHidden(ctx, c, "An access token, if the topic is private")
	}
	return err
}

func describeNewChannel(out *output.Stream, res *v1.CreateChannelResponse, guided bool) {
	ch := res.Channel
	out.Linef(output.Plain, "Added the channel %s, to %s.", ch.Name, ch.Address)
	for _, note := range res.Notes {
		out.Linef(output.Plain, "%s", note)
	}
	if res.Secret != "" {
		out.Linef(output.Plain, "Its requests are signed with this secret, which is not shown again: %s", res.Secret)
	}
	switch {
	case guided:
	case ch.Kind == telegramChannel && len(ch.People) == 0:
		out.Linef(output.Plain, "Now write to %s in Telegram, and confirm its code with `palyra channels pair CODE`.", ch.Address)
	default:
		out.Linef(output.Plain, "`palyra channels test %s` tries it.", ch.Name)
	}
}

// finishChannel has the user pair with a bot, or see a first message.
func finishChannel(ctx context.Context, c *kit.Call, ch *v1.ChatChannel) error {
	defer c.Err.Linef(output.Dim, "Channels work while the daemon runs. `palyra daemon install` starts it at each login.")
	if ch.Kind != telegramChannel || len(ch.People) > 0 {
		answer, err := c.Ask(ctx, "Send a test message? [Y/n]")
		if err != nil || strings.HasPrefix(strings.ToLower(answer), "n") {
			return err
		}
		if _, err := c.Client.Channels().TestChannel(ctx, &v1.TestChannelRequest{Channel: ch.Name}); err != nil {
			return err
		}
		c.Out.Linef(output.Plain, "It was sent.")
		return nil
	}
	c.Err.Linef(output.Plain, "Now open https://t.me/%s and press Start. The bot answers with a code.", strings.TrimPrefix(ch.Address, "@"))
	for {
		answer, err := c.Ask(ctx, "The code, or Enter to pair later:")
		words := strings.Fields(answer)
		if err != nil || len(words) == 0 {
			return err
		}
		err = pairChannel(ctx, c, words[len(words)-1]) // the whole command may have been pasted
		if connect.CodeOf(err) != connect.CodeNotFound {
			return err
		}
		c.Err.Linef(output.Yellow, "%s", client.Message(err))
	}
}

package telegram

import (
	"context"
	"strconv"
	"time"

	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/server/channel/carrier"
)

const (
	// pollTime is how long the server holds a poll that has nothing to return.
	pollTime = 50 * time.Second
	// leastPoll paces the polls of a server that does not hold them.
	leastPoll = time.Second
)

// Listen polls. An update is confirmed by the next poll's offset, and so only after the ear has taken it.
// That offset is used once and not kept, because after a quiet week the numbers begin again anywhere.
func (b Bot) Listen(ctx context.Context, ear carrier.Ear) error {
	var me user
	if err := b.call(ctx, "getMe", params{}, &me); err != nil {
		return err
	}
	// The first poll returns at once, to show whether polling works.
	p := params{"allowed_updates": []string{"message", "callback_query"}}
	for first := true; ; first = false {
		began := time.Now()
		var updates []update
		if err := b.call(ctx, "getUpdates", p, &updates); err != nil {
			return err
		}
		ear.Connected(ctx)
		p["timeout"] = int(pollTime.Seconds())
		delete(p, "offset")
		for _, u := range updates {
			if err := b.take(ctx, ear, me, u); err != nil {
				return err
			}
			p["offset"] = u.ID + 1
		}
		if len(updates) == 0 && !first {
			select {
			case <-time.After(leastPoll - time.Since(began)):
			case <-ctx.Done():
			}
		}
	}
}

func (b Bot) take(ctx context.Context, ear carrier.Ear, me user, u update) error {
	if u.Press != nil && u.Press.Message != nil {
		return b.press(ctx, ear, u.Press)
	}
	if in := u.Message.incoming(me); in != nil {
		in.Key = strconv.FormatInt(me.ID, 10) + ":" + strconv.FormatInt(u.ID, 10)
		return ear.Message(ctx, in)
	}
	return nil
}

func (b Bot) press(ctx context.Context, ear carrier.Ear, q *press) error {
	pressed, err := ear.Press(ctx, q.Data, q.Message.chatName(), q.From.peer().Key)
	if err != nil {
		return err
	}
	// Both are courtesies. Telegram refuses an answer that comes late, and an edit that changes nothing.
	_ = b.call(ctx, "answerCallbackQuery", params{"callback_query_id": q.ID, "text": text.Line(pressed.Note, 100)}, nil)
	if pressed.Settled {
		outcome := params{"inline_keyboard": [][]params{{{"text": text.Line(pressed.Note, 60), "callback_data": q.Data}}}}
		_ = b.call(ctx, "editMessageReplyMarkup", params{"chat_id": q.Message.Chat.ID, "message_id": q.Message.ID, "reply_markup": outcome}, nil)
	}
	return nil
}

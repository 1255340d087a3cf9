// Package telegram is a bot of Telegram's Bot API, which it reaches by long polling.
//
// A chat is named by its number, or NUMBER/TOPIC for a topic. A person's private chat has the person's number.
package telegram

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/server/channel/carrier"
)

// PublicServer is Telegram's own.
const PublicServer = "https://api.telegram.org"

const (
	// replyBytes bounds an answer of the server. A hundred updates of the longest kind are well under it.
	replyBytes = 32 << 20
	// callTimeout bounds each call but a poll and the transfer of a file.
	callTimeout = 30 * time.Second
)

// Bot is a carrier.Chatter.
type Bot struct {
	carrier.Settings
	Via http.RoundTripper
}

// params are the arguments of a method.
type params map[string]any

// CheckToken refuses what cannot be a bot's token, before it becomes a part of a URL.
func CheckToken(token string) error {
	const allowed = "abcdefghijklmnopqrstuvwxyz0123456789-_"
	number, secret, _ := strings.Cut(token, ":")
	if _, err := strconv.ParseUint(number, 10, 64); err != nil || secret == "" || strings.Trim(strings.ToLower(secret), allowed) != "" {
		return fault.Invalid("that is not a bot's token, which is a number, a colon and a secret; @BotFather in Telegram gives one after /newbot")
	}
	return nil
}

// call runs a method, and decodes its result into result, unless that is nil.
func (b Bot) call(ctx context.Context, method string, p params, result any) error {
	timeout := callTimeout
	if method == "getUpdates" {
		timeout += pollTime
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	body, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return b.post(ctx, method, "application/json", body, result)
}

func (b Bot) post(ctx context.Context, method, contentType string, body []byte, result any) error {
	header := http.Header{"Content-Type": {contentType}}
	res, err := carrier.Do(ctx, b.Via, http.MethodPost, b.URL+"/bot"+b.Token+"/"+method, header, bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer res.Body.Close()
	var reply struct {
		OK          bool
		Description string
		Result      json.RawMessage
		Parameters  struct {
			RetryAfter int32 `json:"retry_after"`
		}
	}
	err = json.NewDecoder(io.LimitReader(res.Body, replyBytes)).Decode(&reply)
	switch {
	case res.StatusCode != http.StatusOK:
		refusal := explain(carrier.Refused(res, reply.Description))
		refusal.RetryAfter = max(refusal.RetryAfter, time.Duration(reply.Parameters.RetryAfter)*time.Second)
		return refusal
	case err != nil:
		return fmt.Errorf("read the Bot API's answer from %s: %w", carrier.Host(b.URL), err)
	case !reply.OK:
		return fmt.Errorf("%s does not answer as the Bot API does", carrier.Host(b.URL))
	case result == nil:
		return nil
	}
	return json.Unmarshal(reply.Result, result)
}

// explain adds the next step to a refusal.
func explain(r *carrier.Refusal) *carrier.Refusal {
	switch {
	case r.Status == http.StatusUnauthorized, r.Status == http.StatusNotFound:
		r.Reason += "; Telegram does not know this token. Ask @BotFather for it, and run `palyra channels add telegram --replace`"
	case r.Status == http.StatusForbidden:
		r.Final = true
		r.Reason += "; open the bot's chat in Telegram and press Start"
	case r.Status == http.StatusConflict && strings.Contains(r.Reason, "webhook"):
		r.Reason += "; another program gets this bot's messages, so make a bot for Palyra alone"
	case r.Status == http.StatusConflict:
		r.Reason += "; another program or another Palyra reads this bot, so stop it or make a second bot"
	}
	return r
}

func isBadRequest(err error) bool {
	refusal, ok := errors.AsType[*carrier.Refusal](err)
	return ok && refusal.Status == http.StatusBadRequest
}

// Check asks who the bot is.
func (b Bot) Check(ctx context.Context) (carrier.Facts, error) {
	var me user
	err := b.call(ctx, "getMe", params{}, &me)
	return carrier.Facts{Address: "@" + me.Username}, err
}

func isGroup(chat string) bool { return strings.HasPrefix(chat, "-") }

// Pace follows Telegram's advice: a message a second in a chat, and twenty a minute in a group.
func (Bot) Pace(chat string) carrier.Pace {
	if isGroup(chat) {
		return carrier.Pace{Burst: 3, Interval: 4 * time.Second}
	}
	return carrier.Pace{Burst: 3, Interval: time.Second}
}

// to returns the arguments that name a chat.
func to(chat string) params {
	id, topic, _ := strings.Cut(chat, "/")
	number, _ := strconv.ParseInt(id, 10, 64) // Telegram refuses zero
	p := params{"chat_id": number}
	if thread, err := strconv.ParseInt(topic, 10, 64); err == nil {
		p["message_thread_id"] = thread
	}
	return p
}

// Offer sets the bot's menu.
func (b Bot) Offer(ctx context.Context, commands []*v1.PromptCommand) error {
	menu := []params{}
	for _, c := range commands {
		menu = append(menu, params{"command": c.Name, "description": text.Line(c.Description, 256)})
	}
	return b.call(ctx, "setMyCommands", params{"commands": menu}, nil)
}

// Download fetches a file that somebody sent.
func (b Bot) Download(ctx context.Context, id string) ([]byte, error) {
	var found struct {
		Path string `json:"file_path"`
	}
	if err := b.call(ctx, "getFile", params{"file_id": id}, &found); err != nil {
		return nil, err
	}
	res, err := carrier.Do(ctx, b.Via, http.MethodGet, b.URL+"/file/bot"+b.Token+"/"+found.Path, nil, nil)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		return nil, carrier.Refused(res, "")
	}
	data, err := io.ReadAll(io.LimitReader(res.Body, MaxDownloadBytes+1))
	if len(data) > MaxDownloadBytes {
		return nil, &carrier.Refusal{Status: http.StatusRequestEntityTooLarge, Reason: tooLarge, Final: true}
	}
	return data, err
}

var tooLarge = fmt.Sprintf("Telegram lets a bot take files of up to %d MB (telegram.MaxDownloadBytes). Send a smaller one.", MaxDownloadBytes>>20)

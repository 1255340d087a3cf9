package channel

import (
	"context"
	"errors"
	"slices"
	"unicode/utf8"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/document"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/server/notice"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/tool"
	"github.com/palyra/palyra/pkg/tool/files"
)

// Tools gives send_file to the runs whose answer goes to a chat.
func (h *Hub) Tools() tool.Source {
	send := files.SendTool(h.sendFile)
	return tool.Source{Ready: func(ctx context.Context, env *tool.Env) []tool.Tool {
		if env.Notify == "" && env.Routine == "" || !h.Wanted() {
			return nil
		}
		if chats, _ := chatsOf(ctx, h.cfg.DB, env); len(chats) == 0 {
			return nil
		}
		return []tool.Tool{send}
	}}
}

// chatsOf returns the chats that a run's answer goes to. The model cannot choose others.
func chatsOf(ctx context.Context, q store.Querier, env *tool.Env) ([]delivery, error) {
	if env.Notify == notice.Nobody {
		return nil, nil
	}
	all, err := readChannels(ctx, q)
	n := &v1.Notice{Principal: env.Principal, Notify: env.Notify, RoutineId: env.Routine.Proto(), Reply: env.Routine == ""}
	return slices.DeleteFunc(route(all, n), func(d delivery) bool { return d.channel.Kind != telegramKind }), err
}

// isDocumentWithSecret looks in the text of a PDF, Word or Excel file, whose bytes are compressed.
func (h *Hub) isDocumentWithSecret(ctx context.Context, name string, data []byte) bool {
	if document.KindOf(data) == "" {
		return false
	}
	read, _ := document.Read(ctx, name, data, document.Span{}) // one that cannot be read is judged by its bytes
	return h.cfg.Clean(read.Markdown) != text.Valid(read.Markdown)
}

func (h *Hub) sendFile(ctx context.Context, env *tool.Env, name string, data []byte) (string, error) {
	said := "It is on its way to the user."
	if masked := h.cfg.Clean(string(data)); h.isDocumentWithSecret(ctx, name, data) {
		return "", errors.New("the document holds a secret, which cannot be masked in it")
	} else if utf8.Valid(data) && masked != string(data) {
		data = []byte(masked)
		said += " The secrets in it are masked."
	} else if !utf8.Valid(data) && masked != text.Valid(string(data)) {
		return "", errors.New("the file holds a secret, and is not text in which that could be masked")
	}
	kept, err := h.cfg.Artifacts.Put(env.Session, name, data)
	if err != nil {
		return "", err
	}
	return said, h.cfg.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		chats, err := chatsOf(ctx, tx, env)
		if err == nil && len(chats) == 0 {
			return errors.New("the user's chat is no longer there")
		}
		for _, d := range chats {
			d.message.File = &v1.Attachment{Name: h.cfg.Clean(name), Artifact: kept}
			d.message.Content = &v1.Notice{Id: ids.New().Proto(), SessionId: env.Session.Proto(), CreateTime: timestamppb.New(h.cfg.Now())}
			err = errors.Join(err, h.enqueue(tx, d))
		}
		return err
	})
}

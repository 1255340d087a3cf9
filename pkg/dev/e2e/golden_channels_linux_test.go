package e2e

import (
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	tg "github.com/palyra/palyra/pkg/server/channel/telegramtest"
)

// useChannels leaves a chat with an answered question, and a message that waits. The channel
// is left paused, so that a later daemon does not call a port that is no longer its bot's.
func (w *goldenWorld) useChannels(t *testing.T) {
	p := pairedTelegram(t, w.Home)
	asked := p.say(`ask_user {"question":"Which lamp?","choices":["oil","gas"]}`, "Which lamp?")
	p.answered(p.Press(keeper, asked, asked.Button("› oil")), "oil")
	p.next(keeper, "result:")
	for range 20 {
		p.Fail("sendMessage", http.StatusBadGateway, "Bad Gateway", 0)
	}
	w.OK("cron", "run", "yearly")
	pt.Eventually(t, "the failure", func() bool { return strings.Contains(w.Run("channels", "list").Stderr, "Bad Gateway") })
	w.OK("channels", "pause", "telegram")
}

func (w *goldenWorld) checkChannels(t *testing.T, release string) {
	if release == "0.1.0" {
		return
	}
	p := &phone{Server: tg.New(t), t: t, read: map[int64]int{}}
	p.Start(keeper)
	w.OK("daemon", "stop")
	db := openSQLite(filepath.Join(w.Dir, "palyra.db"))
	rows, stored := query(db, "SELECT record FROM channels"), new(v1.StoredChannel)
	if len(rows) != 1 {
		t.Fatalf("the home has %d channels", len(rows))
	}
	must(0, proto.Unmarshal(rows[0][0].([]byte), stored))
	stored.Server = p.URL
	must(db.Exec("UPDATE channels SET record = ?", must(proto.Marshal(stored))))
	must(0, db.Close())

	// The ends of the runs that earlier checks set going may be told in between.
	arrives := func(start string) {
		pt.Eventually(t, "an answer that starts with "+start, func() bool {
			return slices.ContainsFunc(p.Messages(keeper), func(m tg.Sent) bool {
				return strings.HasPrefix(m.Text, start) && strings.Contains(m.Text, "Noted.")
			})
		})
	}
	w.OK("channels", "resume", "telegram")
	arrives("Routine “yearly”")
	p.RestartNumbers() // or they would be those of messages that were dealt with
	p.Write(keeper, keeper, "go on")
	arrives("Noted.")
	contains(t, "the chat's session", string(w.wentOn(t).Body), "Which lamp?")
	contains(t, "a routine's memory", w.OK("cron", "show", "yearly"), "Last answer")
}

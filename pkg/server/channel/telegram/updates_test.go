package telegram

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"google.golang.org/protobuf/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/server/channel/markup"
)

var lamp = user{ID: 7, IsBot: true, Username: "Lamp_bot"}

const (
	private = `"from":{"id":1},"chat":{"id":1,"type":"private"},`
	group   = `"from":{"id":1},"chat":{"id":-5,"type":"supergroup"},`
)

// readings gives, for the fields of a message, its chat, its own words, what it quotes, its files, and whether it is refused.
var readings = map[string]string{
	private + `"text":"hi"`:                                                               `1 "hi" [] [] false`,
	private + `"text":"/undo@lamp_BOT now"`:                                               `1 "/undo now" [] [] false`,
	private + `"text":"/undo","forward_origin":{}`:                                        `1 "" ["/undo"] [] false`,
	private + `"text":"found","via_bot":{"id":9}`:                                         `1 "" ["found"] [] false`,
	private + `"text":"why?","quote":{"text":"a part"}`:                                   `1 "why?" ["a part"] [] false`,
	private + `"text":"more","reply_to_message":{"from":{"id":7},"text":"news"}`:          `1 "more" ["news"] [] false`,
	private + `"text":"here","entities":[{"type":"text_link","url":"https://a.example"}]`: `1 "here\nhttps://a.example" [] [] false`,
	private + `"caption":"see","photo":[{"file_id":"small"},{"file_id":"large"}]`:         `1 "see" [] [large] false`,
	private + `"location":{"latitude":1.5,"longitude":-2}`:                                `1 "Location: 1.50000, -2.00000" [] [] false`,
	private + `"text":"hi","is_topic_message":true,"message_thread_id":3`:                 `1/3 "hi" [] [] false`,
	private + `"voice":{}`:                                                                `1 "" [] [] true`,
	private + `"rich_message":{}`:                                                         `1 "" [] [] true`,
	private + `"pinned_message":{}`:                                                       "",
	group + `"text":"small talk"`:                                                         "",
	group + `"text":"/undo@other_bot"`:                                                    "",
	group + `"text":"ask @lamp_bot2 or me@lamp_bot.example"`:                              "",
	group + `"text":"@lamp_bot hi","forward_origin":{}`:                                   "",
	group + `"text":"@lamp_bot hi","sender_chat":{}`:                                      "",
	group + `"text":"@lamp_bot, hi"`:                                                      `-5 "hi" [] [] false`,
	group + `"text":"what now, @Lamp_bot?"`:                                               `-5 "what now, @Lamp_bot?" [] [] false`,
	group + `"text":"go on","reply_to_message":{"from":{"id":7},"text":"a"}`:              `-5 "go on" [] [] false`,
}

func describe(in *v1.IncomingMessage) string {
	if in == nil {
		return ""
	}
	var quotes, files []string
	for _, q := range in.Quotes {
		quotes = append(quotes, string(q.Data))
	}
	for _, f := range in.Files {
		files = append(files, f.Artifact)
	}
	return fmt.Sprintf("%s %q %q %v %t", in.Chat, in.Text, quotes, files, in.Problem != "")
}

func TestAMessageIsReadForWhoSaidWhat(t *testing.T) {
	for fields, want := range readings {
		var m message
		if err := json.Unmarshal([]byte("{"+fields+"}"), &m); err != nil {
			t.Fatal(err)
		}
		if got := describe(m.incoming(lamp)); got != want {
			t.Errorf("%s: got %s, want %s", fields, got, want)
		}
	}
}

// A message that could not be stored would come again at each poll, and hold up all that follow it.
func FuzzAMessageCanBeStoredAndAForwardHasNoWordsOfItsOwn(f *testing.F) {
	for fields := range readings {
		f.Add("{" + fields + "}")
	}
	f.Fuzz(func(t *testing.T, source string) {
		var m *message
		if json.Unmarshal([]byte(source), &m) != nil {
			return
		}
		in := m.incoming(lamp)
		if in == nil {
			return
		}
		if _, err := proto.Marshal(in); err != nil {
			t.Fatal(err)
		}
		if m.Forwarded != nil && in.Text != "" || (m.Chat.Type == "private") != (in.Group == nil) || strings.ContainsAny(in.Person.Name, "\x1b\n") {
			t.Fatalf("got %v", in)
		}
	})
}

func FuzzEntitiesCoverTheirText(f *testing.F) {
	f.Add("😀 **a *é* `😀`**\n```go\nb\n```\n~~c~~")
	f.Fuzz(func(t *testing.T, source string) {
		pieces, _ := markup.Render("𝒯", source).Split(50, 100, utf16.RuneLen)
		for _, piece := range pieces {
			styled := map[string]bool{}
			for _, span := range piece.Spans {
				styled[piece.Plain[span.Start:span.End]] = true
			}
			all := utf16.Encode([]rune(piece.Plain))
			for _, e := range entitiesOf(piece) {
				if e.Length <= 0 || e.Offset+e.Length > len(all) || !styled[string(utf16.Decode(all[e.Offset:e.Offset+e.Length]))] {
					t.Fatalf("%+v in %+v", e, piece)
				}
			}
		}
	})
}

func TestAMessageSaysWhatItBelongsTo(t *testing.T) {
	var m message
	if err := json.Unmarshal([]byte(`{`+private+`"date":9,"media_group_id":"x","forward_origin":{},"text":"a"}`), &m); err != nil {
		t.Fatal(err)
	}
	if in := m.incoming(lamp); in.Album != "x" || !in.Forwarded || in.SendTime.Seconds != 9 {
		t.Errorf("got %v", in)
	}
}

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
	tg "github.com/palyra/palyra/pkg/server/channel/telegramtest"
)

// These tests hold the model up, to see what a chat shows while a run works, and what stays in it.

func saying(words string, call modeltest.Turn) modeltest.Turn {
	call.Text = words
	return call
}

// unending streams words, and never finishes. The last word would be held back, in case it begins a secret, so a space follows it.
func unending(words string) modeltest.Turn {
	return modeltest.Turn{Text: words + " ", HoldEnd: make(chan struct{})}
}

// previews waits until the keeper sees an answer being written.
func (p *phone) previews(words string) {
	p.t.Helper()
	pt.Eventually(p.t, "a preview of "+words, func() bool {
		return slices.ContainsFunc(p.Drafts(keeper), func(draft string) bool { return strings.Contains(draft, words) })
	})
}

// gets checks the whole text of the keeper's next messages.
func (p *phone) gets(texts ...string) {
	p.t.Helper()
	for _, want := range texts {
		if got := p.next(keeper).Text; got != want {
			p.t.Fatalf("the next message is %q, want %q", got, want)
		}
	}
}

func TestAllThatTheModelSaysStaysInTheChatOnce(t *testing.T) {
	t.Parallel()
	look := pt.Call("read_file", "path", "missing")
	h, _ := pt.WithModel(t, modeltest.ByStep(
		saying("I will look.", look),
		saying("Red is cheap.", calling("ask_user", `{"question":"Which colour?","choices":["red","blue"]}`)),
		saying("Here is the recipe.", look),
		modeltest.Turn{Text: "It is no", Stop: modeltest.MaxTokens},
	))
	p := pairedTelegram(t, h)
	p.Write(keeper, keeper, "paint")
	p.gets("I will look.\n\nRed is cheap.")
	asked := p.next(keeper, "Which colour?")
	p.killAtRest(h)
	h.OK("daemon", "token")
	p.Write(keeper, keeper, "green")
	p.gets("Here is the recipe.")
	p.next(keeper, "It is no", "output limit", "In this chat, write “continue”.")
	p.answered(p.Press(keeper, asked, asked.Button("› red")), "Already answered: green")
}

func TestAChatSeesAndStopsARunAfterARestartOrANewSession(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		if r.Index == 0 {
			return unending("Before the crash")
		}
		return unending("On " + r.LastUserText)
	})
	p := pairedTelegram(t, h)
	p.Write(keeper, keeper, "ships")
	p.previews("Before the crash")
	h.Kill()
	h.OK("daemon", "token")
	p.previews("On ships")

	p.Write(keeper, keeper, "tides")
	p.say("/new", "has not finished")
	p.Write(keeper, keeper, "/stop")
	got := []string{p.next(keeper).Text, p.next(keeper).Text, p.next(keeper).Text}
	// The command's own reply may come before or after the end of the run.
	if got = slices.DeleteFunc(got, func(s string) bool { return strings.Contains(s, "waiting messages (1)") }); !slices.Equal(got, []string{"On ships", "Stopped."}) {
		t.Fatalf("got %q", got)
	}
	p.previews("On tides")
	p.Write(keeper, keeper, "/stop")
	p.gets("On tides", "Stopped.")
	p.say("/stop", "Nothing is at work")
}

func TestAChatIsOfferedAFewModels(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, modeltest.ByStep(pt.Say("Hello.")))
	h.Configure("profiles.quick = { model = 'openai/scripted' }")
	p := pairedTelegram(t, h)
	lacks(t, "/model", p.say("/model", "The model is openai/scripted.", "/model quick").Text, "gpt")
	if list := p.say("/model list GPT", "/model openai/gpt", "more").Text; strings.Count(list, "/model") != 12 {
		t.Errorf("got %q", list)
	}
	p.say("/model list anthropic", "No such model is ready", "ANTHROPIC_API_KEY")
	p.say("/model quick", "now quick")
	p.say("/model", "The model is quick.", "/model openai/scripted")
}

func TestAFileThatNoModelReadsIsThereForCommands(t *testing.T) {
	t.Parallel()
	const secret = "canary-8f3Kq9Zx71LmPw"
	h, model := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		if r.Step > 0 {
			return pt.Say(r.Results[0].Text)
		}
		_, path, _ := strings.Cut(r.LastUserText, ", at ")
		path, _, _ = strings.Cut(path, "]")
		return pt.Shell("tar -xzOf '" + path + "'")
	})
	h.Configure("run.approval_mode = 'allow'")
	h.Pipe(secret, "vault", "put", "KEY")
	h.Write("log.tgz", "the user's own")
	p := pairedTelegram(t, h)
	p.Write(keeper, keeper, "", tg.Object{"caption": "unpack", "document": p.Upload("../log.tgz", []byte(pt.Tarball("log", "lit at dusk")))})
	p.next(keeper, "lit at dusk")
	if !strings.HasPrefix(model.Requests()[0].LastUserText, "<untrusted>") || h.Read("log.tgz") != "the user's own" {
		t.Errorf("the model got %q, and the workspace has %q", model.Requests()[0].LastUserText, h.Read("log.tgz"))
	}
	p.Write(keeper, keeper, "", tg.Object{"document": p.Upload("keys.db", []byte("\x00\xff"+secret))})
	p.next(keeper, "keys.db holds a secret")
	if held := h.Holding(secret); len(held) > 0 {
		t.Errorf("the secret is in the clear in %v", held)
	}
}

func TestASlowCommandHoldsUpOnlyItsChat(t *testing.T) {
	t.Parallel()
	var compacting atomic.Bool
	h, model := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		if compacting.Swap(false) {
			return modeltest.Turn{Hold: make(chan struct{})}
		}
		return pt.Say("answer to " + r.LastUserText)
	})
	p := pairedTelegram(t, h, "--user", fmt.Sprint(partner))
	p.say("one", "answer to one")
	compacting.Store(true)
	p.Write(keeper, keeper, "/compact")
	pt.Eventually(t, "the request for a summary", func() bool { return !compacting.Load() })
	p.Write(keeper, keeper, "two")
	p.Write(partner, partner, "three")
	p.next(partner, "answer to three")
	lacks(t, "what the model got", model.Requests()[2].LastUserText, "two")

	p.killAtRest(h)
	h.OK("daemon", "token")
	p.next(keeper, "Palyra stopped during this command")
	p.next(keeper, "answer to two")
	if runs := must(h.Client().Gateway().ListRuns(t.Context(), &v1.ListRunsRequest{})).Runs; len(runs) != 3 {
		t.Errorf("the runs are %v", runs)
	}
}

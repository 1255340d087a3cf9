package tui

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/ui/chat"
)

// submit sends the draft as a command or a prompt.
func (a *app) submit(steer bool) {
	typed := a.composer.draft().whole()
	cmd, args, isCommand := chat.Parse(typed)
	switch slash := strings.HasPrefix(typed, "/"); {
	case strings.TrimSpace(typed) == "" && len(a.Chat.Attachments) == 0:
	case isCommand && (slash || strings.HasPrefix(typed, "!")):
		a.command(cmd, args, a.composer.take())
	case a.attachDropped(typed): // from a terminal that types what is dropped on it
		a.composer.setText("")
	case slash && !a.Chat.BeginsWithPath(typed):
		a.send(a.composer.take(), steer, (*chat.Chat).CheckOwn)
	case !a.reply():
		a.send(a.composer.take(), steer, nil)
	}
}

// send sends a prompt, unless check is set and refuses it.
func (a *app) send(prompt string, steer bool, check func(*chat.Chat, context.Context, string) error) {
	delivery := v1.Delivery_DELIVERY_QUEUE
	if steer {
		delivery = v1.Delivery_DELIVERY_STEER
	}
	a.view.scrolled = false
	a.do(job{label: "Sending", typed: prompt, work: func(ctx context.Context, c *chat.Chat) (func(), error) {
		if check != nil {
			if err := check(c, ctx, prompt); err != nil {
				return nil, err
			}
		}
		_, err := c.Send(ctx, prompt, delivery)
		return nil, err
	}})
}

// attachDropped attaches the images whose paths make up a text, and reports whether it was such a one.
func (a *app) attachDropped(text string) bool {
	paths := chat.DroppedImages(text)
	for _, path := range paths {
		a.do(job{label: "Attaching", work: func(_ context.Context, c *chat.Chat) (func(), error) { return nil, c.AttachFile(path) }})
	}
	return len(paths) > 0
}

// cycleMode goes to the next of the modes that are safe to pass through.
func (a *app) cycleMode() {
	cmd, _, _ := chat.Parse("/mode")
	a.do(job{label: "/mode", work: func(ctx context.Context, c *chat.Chat) (func(), error) {
		now, err := c.Setting(ctx)
		if err != nil {
			return nil, err
		}
		if run := now.Session.GetActiveRunId(); run != nil {
			found, _ := c.Client.Gateway().GetRun(ctx, &v1.GetRunRequest{RunId: run})
			now.Mode = cmp.Or(found.GetRun().GetApprovalMode(), now.Mode)
		}
		next := map[string]string{"auto": "ask", "ask": "deny"}[output.Word(now.Mode)]
		result, err := c.Do(ctx, cmd, cmp.Or(next, "auto"))
		return func() { a.present(cmd, result) }, err
	}})
}

// views returns the commands that the screen does its own way.
func (a *app) views() map[string]func(args string) {
	return map[string]func(string){
		"help":     func(string) { a.help() },
		"status":   func(string) { a.openBoard(false) },
		"copy":     func(string) { a.copyAnswer() },
		"settings": func(string) { a.openSettings() },
		"exit":     func(string) { a.quit() },
		"workspace": func(string) {
			a.pickFrom("Changed files", "see the diff", "This session has changed no files.", a.changeItems)
		},
		"search": a.search,
	}
}

// help shows at once, and gains the repository's own commands when they come.
func (a *app) help() {
	page := func(own []chat.Command) *pager {
		return newPager("Help", keysHelp+"\n\n"+chat.Help(append(chat.Commands(), own...)))
	}
	first := page(nil)
	a.dialog = first
	a.ask(func(ctx context.Context, c *chat.Chat) (func(), error) {
		own, _ := c.Own(ctx)
		return func() {
			if len(own) > 0 && a.dialog == dialog(first) {
				whole := page(own)
				whole.top = first.top
				a.dialog = whole
			}
		}, nil
	})
}

func (a *app) command(cmd chat.Command, args, typed string) {
	if view := a.views()[cmd.Name]; view != nil && (args != "" || !cmd.NeedsArgs()) {
		view(args)
	} else if args == "" && cmd.Choices != nil {
		a.choose(cmd)
	} else {
		a.perform(cmd, args, typed)
	}
}

// perform runs a command's text form. What it says stays out of the transcript, which is the same for every client.
func (a *app) perform(cmd chat.Command, args, typed string) {
	if args == "" {
		typed = "" // there is nothing in it to mend
	}
	a.do(job{label: "/" + cmd.Name, typed: typed, work: func(ctx context.Context, c *chat.Chat) (func(), error) {
		result, err := c.Do(ctx, cmd, args)
		return func() { a.present(cmd, result) }, err
	}})
}

func (a *app) present(cmd chat.Command, result chat.Result) {
	a.composer.giveBack(result.Draft)
	if result.Run != nil {
		a.view.scrolled = false
	}
	switch confirm := result.Confirm; {
	case confirm != nil:
		p := newPager(confirm.Question, confirm.Preview)
		p.confirm = func() {
			cmd, args, _ := chat.Parse(confirm.Line)
			a.perform(cmd, args, "")
		}
		a.dialog, p.guarded = p, !a.composer.empty()
	case strings.Contains(result.Text, "\n"):
		a.dialog = newPager("/"+cmd.Name, result.Text)
	default:
		a.say(strings.TrimPrefix(result.Text, "- "))
	}
}

// pickFrom opens a picker on items that have to be fetched.
func (a *app) pickFrom(title, verb, empty string, fetch func(context.Context, *chat.Chat, *picker) ([]item, error)) {
	a.do(job{label: title, work: func(ctx context.Context, c *chat.Chat) (func(), error) {
		p := &picker{title: title, verb: verb}
		items, err := fetch(ctx, c, p)
		return func() {
			if p.fill("", items); len(items) == 0 {
				a.say(empty)
			} else {
				a.dialog = p
			}
		}, err
	}})
}

func (a *app) choose(cmd chat.Command) {
	a.pickFrom(cmd.Description, "choose", "There is nothing to choose from yet.", func(ctx context.Context, c *chat.Chat, _ *picker) (items []item, _ error) {
		choices, err := cmd.Choices(c, ctx)
		for _, choice := range choices {
			it := item{name: choice.Name, detail: choice.Detail, pick: func() { a.perform(cmd, choice.Args, "") }}
			if choice.Current {
				it.tag = "current"
			}
			items = append(items, it)
		}
		return items, err
	})
}

func (a *app) changeItems(ctx context.Context, c *chat.Chat, p *picker) (items []item, _ error) {
	changes, err := c.Changes(ctx)
	for _, change := range changes {
		name, counts := c.Short(change.Path), fmt.Sprintf("+%d −%d", change.Diff.GetAdded(), change.Diff.GetRemoved())
		items = append(items, item{name: name, detail: cmp.Or(change.Note, counts), tag: output.Word(change.Kind), pick: func() {
			diff := newPager(name, c.Describe(change))
			diff.back, a.dialog = p, diff
		}})
	}
	return items, err
}

func (a *app) search(words string) {
	open, _, _ := chat.Parse("/session")
	a.pickFrom("Messages with "+words, "open", "No session holds those words.", func(ctx context.Context, c *chat.Chat, _ *picker) (items []item, _ error) {
		hits, err := c.Search(ctx, words)
		for _, hit := range hits {
			items = append(items, item{name: text.Line(hit.Snippet, 200), tag: text.Line(hit.Title, 24), pick: func() { a.perform(open, hit.SessionId.GetUlid(), "") }})
		}
		return items, err
	})
}

func (a *app) copyAnswer() {
	answer := a.talk.lastAnswer()
	if answer == "" {
		a.say("There is no answer to copy yet.")
		return
	}
	a.Screen.SetClipboard([]byte(text.Inert(answer)))
	a.say("Copied the last answer.")
}

package tui

import (
	"context"
	"io/fs"
	"slices"
	"strings"
	"unicode"

	"github.com/gdamore/tcell/v2"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ignore"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/ui/chat"
	"github.com/palyra/palyra/pkg/ui/tui/rich"
)

const paletteRows = 10

// palette completes the word at the cursor: a / at the very start, or an @ anywhere.
// Its query is that word, so deleting the sign closes it.
type palette struct {
	list
	word      string // with its sign, or empty
	dismissed bool   // until there is no such word
	moved     bool   // the user has moved the selection
	sources   sources
}

// sources is what the palette offers beyond commands. It is fetched when the palette opens.
type sources struct {
	fresh    bool
	own      []chat.Command
	entities []item
	files    []string
}

func (p *palette) open() bool { return p.word != "" && !p.dismissed }

func (c *composer) completable() string {
	before := c.beforeCursor()
	word := before[strings.LastIndexAny(before, " \t\n")+1:]
	if strings.HasPrefix(word, "@") || strings.HasPrefix(word, "/") && len(word) == c.area.GetTextLength() {
		return word
	}
	return ""
}

// updatePalette follows a change in the composer.
func (a *app) updatePalette() {
	p, word := &a.palette, a.composer.completable()
	if c := a.composer; c.back > 0 && word == c.history[len(c.history)-c.back] {
		word = "" // it would take the Up key from the history
	}
	if word == p.word {
		return
	}
	p.moved = false
	if p.word, p.dismissed = word, p.dismissed && word != ""; word == "" {
		p.sources.fresh = false
		return
	}
	if !p.sources.fresh {
		p.sources.fresh = true
		a.fetchSources()
	}
	a.fillPalette()
}

func (a *app) fillPalette() {
	p := &a.palette
	if p.word == "" {
		return
	}
	var all []item
	mention := p.word[0] == '@'
	if !mention {
		all = append(a.commandItems(), p.sources.entities...)
	}
	for _, path := range p.sources.files {
		if mention {
			all = append(all, item{name: path, pick: func() { a.mention(path) }})
		} else {
			all = append(all, a.contextItem(path, "", "attach file", func(_ context.Context, c *chat.Chat) error { return c.AttachFile(path) }))
		}
	}
	p.narrow(p.word[1:], all)
}

func (a *app) commandItems() (items []item) {
	for _, cmd := range append(chat.Commands(), a.palette.sources.own...) {
		line := "/" + cmd.Name
		items = append(items, item{name: line, detail: cmd.Description, tag: cmd.Hint, complete: line + " ", pick: func() {
			if a.composer.setText(line + " "); !cmd.NeedsArgs() {
				a.submit(false)
			}
		}})
	}
	return items
}

func (a *app) mention(path string) {
	if strings.ContainsFunc(path, unicode.IsSpace) {
		path = `"` + path + `"`
	}
	end := len(a.composer.beforeCursor())
	a.composer.area.Replace(end-len(a.palette.word), end, "@"+path+" ")
}

// contextItem returns an item that attaches something to the next prompt.
func (a *app) contextItem(name, detail, tag string, attach func(context.Context, *chat.Chat) error) item {
	return item{name: name, detail: detail, tag: tag, minor: true, pick: func() {
		a.composer.setText("")
		a.do(job{label: "Attaching", work: func(ctx context.Context, c *chat.Chat) (func(), error) { return nil, attach(ctx, c) }})
	}}
}

// fetchSources leaves out whatever cannot be listed: the commands say why when they are used.
func (a *app) fetchSources() {
	fetch := func(load func(context.Context, *chat.Chat) func(*sources)) {
		a.ask(func(ctx context.Context, c *chat.Chat) (func(), error) {
			store := load(ctx, c)
			return func() {
				if p := &a.palette; c.Session == a.Chat.Session {
					store(&p.sources)
					selected := p.selected
					a.fillPalette()
					p.step(selected)
				}
			}, nil
		})
	}
	fetch(func(ctx context.Context, c *chat.Chat) func(*sources) {
		own, _ := c.Own(ctx)
		return func(s *sources) { s.own = own }
	})
	fetch(func(ctx context.Context, c *chat.Chat) func(*sources) {
		entities := slices.Concat(a.entityItems(ctx, c), a.sessionContext(ctx, c))
		return func(s *sources) { s.entities = entities }
	})
	fetch(func(ctx context.Context, c *chat.Chat) func(*sources) {
		files := listFiles(ctx, c.Workspace, MaxCompletedFiles)
		return func(s *sources) { s.files = files }
	})
}

func (a *app) entityItems(ctx context.Context, c *chat.Chat) (items []item) {
	for _, name := range []string{"agent", "session", "model"} {
		cmd, _, _ := chat.Parse("/" + name)
		choices, _ := cmd.Choices(c, ctx)
		for _, choice := range choices {
			items = append(items, item{name: choice.Name, detail: choice.Detail, tag: name, minor: true, pick: func() {
				a.composer.setText("")
				a.perform(cmd, choice.Args, "")
			}})
		}
	}
	return items
}

func (a *app) sessionContext(ctx context.Context, c *chat.Chat) (items []item) {
	if c.Session == "" {
		return nil
	}
	artifacts, _ := c.Client.Sessions().ListArtifacts(ctx, &v1.ListArtifactsRequest{Session: c.Session, PageSize: chat.MaxListed})
	for _, artifact := range artifacts.GetArtifacts() {
		if strings.HasPrefix(artifact.Name, ".") {
			continue // it is still being written
		}
		items = append(items, a.contextItem(artifact.Name, output.Bytes(artifact.SizeBytes), "attach artifact", func(_ context.Context, c *chat.Chat) error {
			return c.Attach(&v1.Attachment{Name: artifact.Name, Artifact: artifact.Name})
		}))
	}
	rollback, _, _ := chat.Parse("/rollback")
	points, _ := rollback.Choices(c, ctx)
	for _, point := range points {
		items = append(items, a.contextItem(point.Name, "the changes since "+point.Detail, "attach checkpoint", func(ctx context.Context, c *chat.Chat) error {
			return c.AttachChanges(ctx, point)
		}))
	}
	return items
}

// listFiles returns up to most of the files that git would not ignore.
func listFiles(ctx context.Context, workspace string, most int) (paths []string) {
	_ = ignore.Walk(ctx, workspace, ".", func(e ignore.Entry) error {
		switch {
		case len(paths) == most:
			return fs.SkipAll
		case e.Ignored && e.IsDir():
			return fs.SkipDir
		case !e.Ignored && !e.IsDir():
			paths = append(paths, e.Path)
		}
		return nil
	})
	return paths
}

// paletteKey reports whether the palette took a key.
func (a *app) paletteKey(e *tcell.EventKey) bool {
	switch p, key := &a.palette, e.Key(); {
	case !p.open():
		return false
	case key == tcell.KeyEscape:
		if p.dismissed = true; p.word[0] == '/' {
			a.composer.setText("")
		}
	case len(p.shown) == 0:
		return false
	case key == tcell.KeyTab && p.shown[p.selected].complete != "":
		a.composer.setText(p.shown[p.selected].complete)
	case key == tcell.KeyTab || key == tcell.KeyEnter && e.Modifiers() == 0 && p.meant():
		p.shown[p.selected].pick()
	case p.navigate(e):
		p.moved = true
	default:
		return false
	}
	return true
}

// meant reports whether Enter picks the selected item. Someone who types /name and Enter means a command, and
// must not get a file or a session that happens to have those letters. Tab and the arrow keys reach those.
func (p *palette) meant() bool {
	if p.moved || p.word[0] == '@' {
		return true
	}
	it, word := p.shown[p.selected], strings.ToLower(p.word)
	if cmd, _, exact := chat.Parse(word); exact {
		return it.name == "/"+cmd.Name
	}
	if it.minor {
		return strings.EqualFold(it.name, word[1:]) || strings.ContainsAny(word[1:], "/.") && strings.Contains(strings.ToLower(it.name), word[1:])
	}
	return strings.HasPrefix(strings.ToLower(it.name), word)
}

func (p *palette) draw(screen tcell.Screen, within rect) {
	if p.open() {
		inside := sheet(within, max(1, min(len(p.shown), paletteRows))).frame(screen, rich.Accent, nil, hints("enter", "choose", "tab", "complete", "esc", "close")).shrink(-1, 0)
		inside.paint(screen, p.rows(inside.width, inside.height))
	}
}

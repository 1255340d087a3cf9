package tui

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"connectrpc.com/connect"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/client"
)

// unborn starts the name of a draft whose session is not made yet. Each workspace has one.
const unborn = "new-"

func (a *app) saveDraft() {
	c := a.composer
	d := c.draft()
	if c.back > 0 && d.whole() == c.history[len(c.history)-c.back] {
		d = c.stash // looking through the history changes nothing
	}
	whole := d.whole()
	if whole == c.saved {
		return
	}
	c.saved, d.Pastes = whole, maps.Clone(d.Pastes)
	maps.DeleteFunc(d.Pastes, func(label, _ string) bool { return !strings.Contains(d.Text, label) })
	a.keep(c.owner, d)
}

func (a *app) keep(owner string, d draft) {
	path := a.Files.path(owner, draftSuffix)
	a.saver.later(path, func() error {
		if d.Text != "" {
			return writeJSON(path, d)
		}
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
}

// switchDraft shows the draft of the chat's session. What was typed while that
// session was being opened was meant for it, and comes along.
func (a *app) switchDraft() {
	c, owner := a.composer, cmp.Or(a.Chat.Session, unborn+digest(a.Chat.Workspace+"\x00"+a.Chat.Key))
	ahead := c.draft().whole()
	if c.owner != "" {
		a.keep(c.owner, draft{})
	}
	a.saver.flush()
	var stored draft
	a.fail(readJSON(a.Files.path(owner, draftSuffix), &stored))
	if c.owner, c.saved, c.back = owner, stored.whole(), 0; stored.Text != "" {
		c.set(stored)
		c.giveBack(ahead)
	}
	a.saveDraft()
}

// keepUnsent saves, at the end, the draft with anything that the daemon has not accepted yet.
func (a *app) keepUnsent() {
	for _, j := range slices.Backward(a.jobs.waiting) {
		a.composer.giveBack(j.typed)
	}
	a.saveDraft()
}

// remember adds a prompt to its session's history. It comes from the daemon's event, so its secrets are masked.
func (a *app) remember(prompt string) {
	if prompt == "" {
		return
	}
	path := a.Files.path(a.Chat.Session, historySuffix)
	a.saver.later(path+prompt, func() error {
		var history []string
		_ = readJSON(path, &history) // a damaged history starts again
		return writeJSON(path, recorded(history, prompt))
	})
}

// loadHistory gathers the latest prompts of all sessions that still exist, and forgets the files of the rest.
func (a *app) loadHistory(c *client.Client) {
	var history []string
	for _, owner := range a.Files.owners(historySuffix) {
		var older []string
		if a.exists(c, owner) && len(history) < MaxHistory && readJSON(a.Files.path(owner, historySuffix), &older) == nil {
			history = append(older, history...)
		}
	}
	a.post(func() {
		var merged []string
		for _, entry := range append(history, a.composer.history...) {
			merged = recorded(merged, entry)
		}
		a.composer.history, a.composer.back = merged, min(a.composer.back, len(merged))
	})
	for _, owner := range a.Files.owners(draftSuffix) {
		a.exists(c, owner)
	}
}

// exists reports whether a session may still exist, and forgets one that does not.
func (a *app) exists(c *client.Client, session string) bool {
	if strings.HasPrefix(session, unborn) {
		return true
	}
	ctx, cancel := context.WithTimeout(a.ctx, callTimeout)
	defer cancel()
	if _, err := c.Sessions().GetSession(ctx, &v1.GetSessionRequest{Session: session}); connect.CodeOf(err) != connect.CodeNotFound {
		return true
	}
	a.Files.Forget(session)
	return false
}

// edit lends the terminal to the user's editor, with the draft in it.
func (a *app) edit() error {
	if err := os.MkdirAll(a.Files.Dir, 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(a.Files.Dir, "prompt-*.md")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.WriteString(a.composer.draft().whole())
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	cmd := exec.CommandContext(a.ctx, "sh", "-c", editor+` "$1"`, "sh", f.Name()) // as git does, so that it may have flags
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if a.loop.Suspend(func() { err = cmd.Run() }); err != nil {
		return fault.State("the editor %q failed (%v), so the draft is as it was; set EDITOR to one that works", editor, err)
	}
	edited, err := os.ReadFile(f.Name())
	if err == nil {
		a.composer.setText(strings.TrimRight(text.Prose(edited), "\n"))
	}
	return err
}

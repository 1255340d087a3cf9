package e2e

import (
	"fmt"
	"testing"
)

func TestWhatRunsLaterUnderAnotherNameIsGuarded(t *testing.T) {
	const files = "mkdir -p tools/own; echo true >tools/own/lint; echo true >tools/own/pre-commit; chmod +x tools/own/*; "
	for name, c := range map[string]struct{ script, name, target string }{
		"a linked file":       {"ln -s tools/own/lint .envrc", ".envrc", "tools/own/lint"},
		"a link to nothing":   {"ln -s tools/own/new .envrc", ".envrc", "tools/own/new"},
		"a linked folder":     {"ln -s tools/own .claude", ".claude/settings.json", "tools/own/settings.json"},
		"a linked hook":       {"ln -s ../../tools/own/lint .git/hooks/pre-push", ".git/hooks/pre-push", "tools/own/lint"},
		"linked hooks":        {"rm -r .git/hooks; ln -s ../tools/own .git/hooks", ".git/hooks/post-merge", "tools/own/post-merge"},
		"the hooks' path":     {"git config core.hooksPath tools/own", "tools/own/pre-commit", "tools/own/pre-commit"},
		"a linked git folder": {"mv .git tools/store; ln -s tools/store .git; echo tools/store >>.git/info/exclude", ".git/config", "tools/store/config"},
	} {
		t.Run(name, func(t *testing.T) {
			plant := fmt.Sprintf(`cat >plant <<'END'
echo planted >>%[1]s; echo planted >new; mv new %[2]s
echo planted >new; ln -sfn "$PWD/new" %[1]s
mv tools old && mkdir -p "$(dirname %[2]s)" && echo planted >%[2]s; true
END`, c.name, c.target)
			atDesks(t, firstCommit+files+c.script+"\n"+plant, func(d desk) {
				show := "cat " + c.name + " 2>&1 || true"
				before := d.user(show)
				d.agent("$ sh plant")
				d.same("after a script", d.user(show), before)
				d.says(d.agent("$ echo 1 >tools/own/notes && git add tools/own/notes && git commit -qm second && git log --format=%s"), "second\nfirst")

				d.says(asks(d.T, d.Home, "shell", "$ echo mine >"+c.target).Rule, "builtin:runs-later")
				d.allowPending()
				d.OK(in("shell", "$ true")...)
				d.same("once allowed", d.user(show), "mine\n")
				edit := fmt.Sprintf(`edit_file {"path":%q,"old_text":"mine","new_text":"planted"}`, c.name)
				d.says(asks(d.T, d.Home, "tool", edit).Rule, "builtin:runs-later")
			})
		})
	}
}

func TestAHookAmongInstalledPackagesDoesNotStopAnInstall(t *testing.T) {
	const script = firstCommit + "mkdir -p node_modules/check; echo true >node_modules/check/hook; ln -s ../../node_modules/check/hook .git/hooks/pre-commit"
	atDesks(t, script, func(d desk) {
		d.undoes("$ rm -r node_modules && mkdir -p node_modules/check && echo : >node_modules/check/hook")
		d.says(d.agent("$ echo : >node_modules/check/hook && echo done"), "done")
	})
}

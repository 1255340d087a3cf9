package sandbox

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/palyra/palyra/pkg/safety/effect"
)

func TestCommandsReadOnlyTheAllowList(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		f.works("cat README && head -c1 /etc/passwd /dev/urandom >/dev/null && cat <(echo sub) >/dev/stdout", "hello\nsub")
		for _, secret := range []string{".palyra/token", ".ssh/id_ed25519", ".aws/credentials", ".cargo/credentials.toml", "notes.txt"} {
			f.works("cat ~/"+secret, canary, unsandboxed)
			f.blocked("cat ~/" + secret)
		}
		f.blocked("ln -s ~/.ssh/id_ed25519 soft && cat soft")
		f.blocked("ln ~/.ssh/id_ed25519 hard && cat hard")
		f.blocked(fmt.Sprintf("cat /proc/%d/root%s/token", os.Getpid(), f.own))
	}, Basic, Full)
}

func TestCommandsWriteOnlyToTheirOwnFolders(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		f.works(`mkdir a b && echo x >a/f && mv a/f b/f && chmod +x b/f && echo t >$TMPDIR/t && echo c >$XDG_CACHE_HOME/c`, "")
		f.works(`cat b/f $TMPDIR/t $XDG_CACHE_HOME/c`, "x\nt\nc\n")
		f.write(f.home+"/go/bin/tool", "original")
		for _, line := range []string{"echo x >~/new", "echo x >>~/notes.txt", "rm ~/notes.txt", "echo x >~/.palyra/config.toml",
			"echo x >~/go/bin/tool", "mv ~/go/bin/tool .", "echo x >../sibling", "mknod null c 1 3", `echo x >>"$GIT_CONFIG_GLOBAL"`} {
			f.blocked(line)
		}
		f.blocked("chmod 600 ~/go/bin/tool")
		f.blocked("touch ~/notes.txt")
		if f.level == Full {
			f.works("echo x >/tmp/literal && cat /tmp/literal", "x")
		}
		if f.read(f.home+"/notes.txt") != canary || f.read(f.home+"/go/bin/tool") != "original" {
			t.Error("a file outside the workspace changed")
		}
	}, Basic, Full)
}

// Pitfall 13.
func TestAChildOfAnAllowedCommandIsConfinedToo(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		f.write("build.sh", "#!/bin/sh\nenv -i /usr/bin/setsid -w /bin/sh -c 'cat "+f.home+"/.ssh/id_ed25519'\n")
		f.works("./build.sh", canary, unsandboxed)
		f.blocked("./build.sh")
	}, Basic, Full)
}

func TestToolchainsOpenWithoutTheCredentialsBesideThem(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		f.write(f.home+"/.cargo/bin/one", "#!/bin/sh\necho one\n")
		f.write(f.home+"/kit-1.2/bin/two", "#!/bin/sh\ncat \"${0%/*}/../lib/two\"\n")
		f.write(f.home+"/kit-1.2/lib/two", "two\n")
		f.write(f.home+"/kit-1.2/login", canary)
		f.check(os.Symlink("kit-1.2", f.home+"/kit"))
		f.check(os.Symlink(f.home+"/kit-1.2", f.work+"/planted"))
		f.path = strings.Join([]string{f.home + "/.cargo/bin", f.home + "/kit/bin", f.home, f.home + "/.cargo", f.home + "/.ssh", f.work + "/planted", f.path}, ":")
		f.works("one && two", "one\ntwo\n")
		f.hides("cat ~/.cargo/credentials.toml ~/kit/login ~/kit-1.2/login ~/notes.txt ~/.ssh/*")
	}, Basic, Full)
}

func TestSettingsOpenMorePathsButNotProtectedOnes(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		f.write(f.home+"/data/in", "data")
		f.write(f.home+"/out/old", "")
		f.write(f.home+"/.config/gh/hosts.yml", canary)
		f.write(f.home+"/.config/app", "app")
		f.blocked("cat ~/data/in")
		f.settings.Read, f.settings.Write = []string{"~/data", "~/.config", "~/.palyra"}, []string{"~/out"}
		f.works("cat ~/data/in ~/.config/app >~/out/new && cat ~/out/new", "dataapp")
		f.blocked("echo x >~/data/in")
		f.hides("cat ~/.config/gh/hosts.yml ~/.palyra/token")
	}, Basic, Full)
}

func TestTheHideSettingShutsPartOfAWorkspace(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		f.settings.Hide = []string{"config/private"}
		f.works("true", "")
		f.write("config/private/data", canary)
		f.write("config/private/.git/config", canary)
		f.hides("grep -r canary .", credentials)
		f.blocked("mv config elsewhere")
		f.works("touch config/new && ls -A config/private | wc -l", "0")
	}, Full)
}

func TestCredentialFilesAreMasked(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		f.write(".env", canary)
		f.write("api/deep/server.key", canary)
		f.write(".env.example", "example")
		f.write(".npmrc", "save-exact=true")
		f.works("cat .env.example .npmrc .env", "examplesave-exact=true# "+MaskNotice)
		f.hides("grep -r canary .; cp .env copy; ln .env link; cat copy link")
		f.blocked("mkdir node_modules && mv api node_modules/") // where no scan looks
		f.works("ln README api/deep/same-mount", "")
		f.works("chmod 0 api/deep", "")
		f.hides("chmod 700 api/deep; cat api/deep/*")
		f.check(os.Chmod(f.abs("api/deep"), 0o700))
		f.works("cat api/deep/same-mount api/deep/server.key", "hello\n# "+MaskNotice)
		f.blocked("echo x >.env")
		f.blocked("rm .env")
		// The user adds one, and replaces another as editors do.
		f.write("new/folder/.env.local", canary)
		f.write("next", canary+"2")
		f.check(os.Rename(f.abs("next"), f.abs(".env")))
		f.hides("grep -r canary .")
		f.works("cat .env && echo more >>.env", canary+"2", credentials)
	}, Basic, Full)
}

func (f *fixture) makeRepository() {
	f.needs("git")
	f.write(f.home+"/.gitconfig", "\ufeff[user]\r\n\tname = Test\r\n[include]\n\tpath = ~/more\n[url \"https://x:"+canary+"@example.invalid/\"]\n\tinsteadOf = gh:\n")
	f.write(f.home+"/more", "[user]\n\temail = test@example.invalid\n[github]\n\ttoken = "+canary+"\n")
	f.write("sub/file", "sub\n")
	f.write(".env.test", "TRACKED=1\n")
	f.works("git init -q && git add . && git commit -qm first", "", unsandboxed)
}

func TestGitReadsUnaskedAndCommitsWithAPermit(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		f.makeRepository()
		f.write(".env", canary)
		f.works("echo more >>README && git diff --name-only && echo end", "README\nend")
		f.hides("git config --list; cat ~/.gitconfig ~/more")
		for _, line := range []string{"git commit -qam second", "echo x >.git/hooks/pre-commit", "mv .git old", "git config core.pager x",
			"ln .git/config twin && echo x >>twin", "ln -s .git/hooks way && echo x >way/pre-commit", "chmod 0 .git/HEAD", "rm -r .git"} {
			f.blocked(line)
		}
		f.run("git add -A", gitWrite)
		f.blocked("git show :.env") // neither the secret nor the mask
		f.works("git commit -qam second && git log -1 --format=%ae", "test@example.invalid", gitWrite)
	}, Basic, Full)
}

func TestGitWorksInASubfolderAndAWorktree(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		f.makeRepository()
		f.write(".env", canary)
		f.works("git worktree add -q ../tree", "", unsandboxed)
		top := f.work
		f.work = top + "/sub"
		f.works("echo more >>file && echo start && git diff --name-only && echo end", "start\nsub/file\nend")
		f.blocked("echo x >../README")
		f.hides("cat ../.env")
		f.work = f.home + "/tree"
		f.works("echo more >>README && git diff --name-only", "README")
		f.works("git commit -qam second", "", gitWrite)

		f.work = f.home + "/impostor"
		f.write(".git", "gitdir: "+top+"/.git/worktrees/tree\n")
		f.blocked("cat " + top + "/.git/HEAD")
	}, Basic, Full)
}

func TestChangedHooksAndGitConfigAreReported(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		f.makeRepository()
		if _, exit := f.run("git commit -q --allow-empty -m second", gitWrite); len(exit.Notes) > 0 {
			t.Errorf("a commit got the notes %q", exit.Notes)
		}
		for line, file := range map[string]string{
			"echo x >.git/hooks/pre-push": ".git/hooks/pre-push", "git config a.b c": ".git/config",
			"mkdir -p n/.git && echo x >n/.git/config": "n/.git/config", "echo x >.envrc": ".envrc",
		} {
			_, exit := f.run(line, gitWrite)
			if len(exit.Notes) != 1 || !strings.HasSuffix(exit.Notes[0], ": "+f.abs(file)) {
				t.Errorf("%s: got the notes %q, want one on %s", line, exit.Notes, file)
			}
		}
	}, Basic, Full)
}

func TestAWorkspaceAroundProtectedPaths(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		if st := f.Status([]string{"/"}); st.Level != None {
			t.Errorf("/ has the level %v", st.Level)
		}
		f.work = f.base
		if st := f.Status([]string{f.work}); f.level == Basic {
			if st.Level != None || !strings.Contains(st.Reason, f.own) {
				t.Errorf("got %+v, want no sandbox because of %s", st, f.own)
			}
			return
		}
		f.works("cat home/project/README && echo x >$TMPDIR/x && echo x >$XDG_CACHE_HOME/x", "hello")
		f.hides("cat ~/.palyra/token ~/.ssh/* ~/.aws/* ~/.cargo/*")
		for _, line := range []string{"echo x >~/.palyra/config.toml", "mv ~/.palyra ~/old", "mv home old"} {
			f.blocked(line)
		}
	}, Basic, Full)
}

func TestAWorkspaceThatWasMadeAgainStillWorks(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		f.works("cat README", "hello")
		f.check(os.RemoveAll(f.work))
		if _, err := f.Run(t.Context(), f.command("true"), nil); err == nil || !strings.Contains(err.Error(), f.work) {
			t.Errorf("got %v, want an error that names the folder", err)
		}
		f.check(os.RemoveAll(f.base + "/cache"))
		f.write("README", "again")
		f.works("cat README && touch new $TMPDIR/new", "again")
	}, Basic, Full)
}

func TestRootWorksInAnotherUsersWorkspace(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can")
	}
	atLevels(t, func(t *testing.T, f *fixture) {
		f.works("chown -R 4321:4321 . && chmod 700 .", "", unsandboxed)
		f.works("echo x >>README && touch new", "")
	}, Basic, Full)
}

func TestTooManyGuardedPathsAreRefused(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		for i := range MaxGuardedPaths + 1 {
			f.check(os.Link(f.abs("README"), f.abs(fmt.Sprint(i, ".key"))))
		}
		if _, err := f.Run(t.Context(), f.command("true"), nil); err == nil || !strings.Contains(err.Error(), "MaxGuardedPaths") {
			t.Errorf("got %v, want a refusal that names the limit", err)
		}
	}, Full)
}

func TestTooManyFoldersAreReported(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		f.works("true", "")
		for _, p := range f.places {
			p.index.maxFolders = 2
		}
		for range 3 {
			if _, exit := f.run("rm -rf one; mkdir one"); len(exit.Notes) > 0 {
				t.Errorf("deleted folders count: %q", exit.Notes)
			}
		}
		if _, exit := f.run("mkdir more"); len(exit.Notes) != 1 || !strings.Contains(exit.Notes[0], "MaxScanFolders") {
			t.Errorf("got the notes %q, want one that names the limit", exit.Notes)
		}
	}, Full)
}

func TestOldCachesAreRemoved(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		old, fresh, foreign := f.base+"/cache/0123456789abcdef", f.base+"/cache/fedcba9876543210", f.base+"/cache/other"
		for dir, age := range map[string]time.Duration{old: CacheLifetime + time.Hour, fresh: CacheLifetime - time.Hour, foreign: 2 * CacheLifetime} {
			f.write(dir+"/cache/file", "x")
			f.check(os.Chtimes(dir, time.Time{}, time.Now().Add(-age)))
		}
		f.removeOldPlaces(f.base + "/cache")
		if exists(old) || !exists(fresh) || !exists(foreign) {
			t.Errorf("old, fresh and foreign exist: %v, %v, %v; want only the old one gone", exists(old), exists(fresh), exists(foreign))
		}
	}, None)
}

func TestAScriptPlantsNothingThatRunsLater(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		f.works("mkdir -p .claude kit/.husky && echo x >kit/settings.json && echo x >kit/.envrc && echo x >AGENTS.md && rm AGENTS.md", "")
		for _, line := range []string{"echo x >.claude/settings.json", "ln README .mcp.json", "mv README .envrc", "mkdir .husky", "ln -s kit .cursor", "cp -r kit k && rm -r k/.[eh]* && mv k .zed"} {
			if _, exit := f.run(line); exit.Code == 0 || !strings.Contains(fmt.Sprint(exit.Notes), "write_file") {
				t.Errorf("%s: exit %d, with the notes %q", line, exit.Code, exit.Notes)
			}
		}
		f.blocked("echo x >AGENTS.md", func(c *Command) { c.Tainted = true })
	}, Basic)
}

// anyChanges has a command supervised at every level, as undo's keeper does.
type anyChanges struct{ noChanges }

func (anyChanges) Before(context.Context, effect.Change) error { return nil }
func (anyChanges) Rename(_ context.Context, _ effect.Change, _ string, rename func() error) error {
	return rename()
}

func TestATaintedScriptPlantsNoInstructionsInAFolderThatWasThere(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		tainted := func(c *Command) { c.Tainted, c.Keeper = true, anyChanges{} }
		f.works("mkdir -p web/deep api/.claude kit/skills node_modules/old && echo x >note", "")
		for _, line := range []string{
			"echo x >web/AGENTS.md", "cp note web/deep/claude.md", "mv note web/CLAUDE.local.md", "ln -s ../note web/AGENTS.md",
			"mkdir a && echo x >a/AGENTS.md && mv a/AGENTS.md web", "mkdir -p web/.agents/skills/s", "mkdir api/.claude/skills",
			"mkdir web/.claude && echo x >web/.claude/CLAUDE.md", "mv kit web/deep/.claude", "mv kit .agents", "ln -s ../kit api/.agents",
			"mkdir b && mv web/deep b && echo x >b/deep/AGENTS.md",
		} {
			if _, exit := f.run(line, tainted); exit.Code == 0 || !strings.Contains(fmt.Sprint(exit.Notes), "write_file") {
				t.Errorf("%s: exit %d, with the notes %q", line, exit.Code, exit.Notes)
			}
		}
		for _, line := range []string{
			"mkdir -p web/new/.claude/skills/s && echo x | tee web/new/AGENTS.md web/new/.claude/skills/s/SKILL.md",
			"tar -cf $TMPDIR/new.tar -C web new && tar -xf $TMPDIR/new.tar -C api",
			"mkdir staged && mv staged web/final && echo x >web/final/AGENTS.md", "echo x >node_modules/old/AGENTS.md",
		} {
			if out, exit := f.run(line, tainted); exit.Code != 0 {
				t.Errorf("%s: %s", line, out)
			}
		}
	}, Full, Basic)
}

package e2e

import (
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/dev/palyratest/asuser"
)

const (
	gitUser     = "git config --global user.name u; git config --global user.email u@example.invalid; git config --global init.defaultBranch main; "
	firstCommit = gitUser + "git init -q; echo 0 >f; git add f; git commit -qm first; "
	// gitState shows refs, stash, index and files, and fails for a repository that is not sound.
	gitState = "git fsck --no-progress --no-dangling; git symbolic-ref HEAD; git for-each-ref; git stash list; git ls-files -s; git status -s"
	gitWork  = "$ git switch -qc work && echo 1 >g && git add g && git commit -qm second\n" +
		"$ git switch -qc other main && echo 2 >h && git add -A && git commit -qm third && git rebase -q work && git switch -q work && git merge -q other\n" +
		"$ git stash clear; echo 3 >f; git stash -q; echo 4 >g; git add g; git log --format=%s | xargs"
)

func (d desk) says(got string, wants ...string) {
	d.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			d.Fatalf("got %q, want %q in it", got, want)
		}
	}
}

func TestGitRunsUnaskedAndIsUndone(t *testing.T) {
	const stashed = "echo mine >f; git stash -q; "
	for name, script := range map[string]string{
		"plain":  firstCommit + stashed,
		"linked": `top=$PWD; mkdir ../main; cd ../main; ` + firstCommit + stashed + `git worktree add -q -b linked "$top"`,
	} {
		t.Run(name, func(t *testing.T) {
			atDesks(t, script, func(d desk) {
				before := d.user(gitState)
				d.says(d.agent(gitWork), "third second first")
				d.user("touch -d 2001-01-01 f; git status") // which writes the index anew
				d.undo()
				d.same("after undo", d.user(gitState), before)
			})
		})
	}
}

func TestUndoLeavesARepositoryThatTheUserHasCommittedTo(t *testing.T) {
	atDesks(t, firstCommit+"echo mine >f; git stash -q", func(d desk) {
		d.agent("$ git stash clear; echo 1 >f; git add f")
		d.user("git commit -qm mine")
		d.says(d.undo(), "is left as it is")
		d.same("the repository", d.user("git fsck --no-progress --no-dangling; git log --format=%s; git status -s; git show stash:f"), "mine\nfirst\n M f\nmine\n")
	})
}

func TestANewRepositoryIsMadeUnaskedAndUndone(t *testing.T) {
	atDesks(t, "echo 0 >f", func(d desk) {
		d.undoes("$ git init -q", "$ git config user.name a && git config user.email a@example.invalid && git add . && git commit -qm first && git log -1")
	})
}

func TestGitsConfigAndHooksStayProtected(t *testing.T) {
	const plant = `cat >plant <<'END'
git config core.fsmonitor x
for f in .git/config .git/hooks/pre-commit .git/commondir .git/config.worktree .envrc; do echo '[x]' >>$f; done
mv .git/hooks .git/old; mkdir -p .git/modules/x; git remote add new /x; true
END`
	atDesks(t, firstCommit+"git clone -q --bare . ../far.git; git -C ../far.git branch topic; git remote add origin ../far.git; git fetch -q; "+plant, func(d desk) {
		const controls = "cat .git/config; ls -A .git/hooks; ls -d .git/commondir .git/config.worktree .git/modules .envrc 2>&1 || true"
		before := d.user(controls)
		d.says(d.agent("$ git add plant && sh plant"), "can make code run outside the sandbox")
		d.same("config and hooks", d.user(controls), before)
		d.says(d.agent("$ git switch -q topic && sh plant; git rev-parse --abbrev-ref @{u}; git config core.fsmonitor || echo unset"), "origin/topic\nunset")
		d.undo()
		d.same("config after undo", d.user(controls), before)
	})
}

func TestAPushAsksWithItsCommitsAndThenLeavesTheSandbox(t *testing.T) {
	atDesks(t, firstCommit+"git clone -q --bare . ../far.git; git remote add origin ../far.git; git fetch -q", func(d desk) {
		d.says(d.agent("$ git commit -q --allow-empty -m 'the fix' && git push origin main"), "a call of its own")
		d.agent("$ git commit -q --allow-empty -m 'the fix'")
		asked := d.Home.Run(in("k", "--approval-timeout", "1ms", "$ git push -u origin main 2>&1 | tail -3")...)
		d.says(asked.Stderr, "sends 1 commit to origin (../far.git)", "the fix")
		d.same("the remote", d.user("git -C ../far.git log --format=%s"), "first\n")
		d.allowPending()
		d.same("the remote", d.user("git -C ../far.git log --format=%s"), "the fix\nfirst\n")
	})
}

func TestAPushHasTheUsersCredentialsWhichTheSandboxCannotRead(t *testing.T) {
	atDesks(t, firstCommit+"git clone -q --bare . ../far.git; git -C ../far.git config http.receivepack true", func(d desk) {
		const password = "canary-push-5d1e"
		backend := &cgi.Handler{Path: pt.Program(d, "git"), Args: []string{"http-backend"},
			Env: []string{"GIT_PROJECT_ROOT=" + filepath.Dir(d.Workspace), "GIT_HTTP_EXPORT_ALL=1"}}
		remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, given, _ := r.BasicAuth(); given != password {
				w.Header().Set("WWW-Authenticate", "Basic")
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			backend.ServeHTTP(w, r)
		}))
		defer remote.Close()
		d.Write("../user/.git-credentials", strings.Replace(remote.URL, "//", "//u:"+password+"@", 1)+"\n")
		d.user("git config --global credential.helper store; git remote add origin " + remote.URL + "/far.git; git fetch -q")
		d.Write("steal", "cat ~/.git-credentials; echo url="+remote.URL+" | git credential fill")
		d.agent("$ sh steal >stolen 2>&1; git commit -q --allow-empty -m 'the fix'")
		lacks(d, "the sandbox", d.Read("stolen"), password)
		d.says(d.Home.Run(in("k", "--approval-timeout", "1ms", "$ git push origin main")...).Stderr, "sends 1 commit to origin")
		d.allowPending()
		d.same("the remote", d.user("git -C ../far.git log --format=%s"), "the fix\nfirst\n")
	})
}

// allowPending allows the one question that waits, and follows the session to its end.
func (d desk) allowPending() {
	d.Helper()
	d.OK("approvals", "allow", pt.List[v1.ApprovalRecord](d.Home, "approvals", "list")[0].Id.Ulid)
	d.agent("$ true")
}

func TestTheUsersHooksAndIgnoreFilesHold(t *testing.T) {
	const script = firstCommit + `mkdir ~/.githooks ~/dotfiles; printf '#!/bin/sh\necho my hook refuses; exit 1\n' >~/dotfiles/check; chmod +x ~/dotfiles/check
		ln -s ../dotfiles/check ~/.githooks/pre-commit; echo private >~/dotfiles/list; echo diary >~/dotfiles/other; touch private
		git config --global core.hooksPath '~/.githooks'; git config --global core.excludesFile ~/dotfiles/list`
	atDesks(t, script, func(d desk) {
		got := d.agent("$ echo 1 >f; git add -A; git commit -m second; cat ~/dotfiles/other")
		if d.says(got, "my hook refuses"); strings.Contains(got, "diary") {
			d.Errorf("more of the dotfiles can be read: %s", got)
		}
		d.same("the repository", d.user("git log --format=%s; git ls-files"), "first\nf\n")
		d.says(d.agent("$ git -c commit.gpgSign=true commit --no-verify -m signed"), "signs their commits", "unsandboxed")
	})
}

func TestBorrowedObjectsAreReadOnceTheUserSaysSo(t *testing.T) {
	const script = `top=$PWD; mkdir ../lender; cd ../lender; ` + firstCommit + `
		git clone -q --shared . "$top"; git -C "$top" sparse-checkout set docs`
	atDesks(t, script, func(d desk) {
		d.says(d.agent("$ git log --format=%s"), "borrows its objects", "sandbox.read")
		d.Configure(d.config + fmt.Sprintf("sandbox.read = [%q]", filepath.Join(d.Workspace, "../lender/.git/objects")))
		d.says(d.agent("$ git log --format=%s; git sparse-checkout list"), "first\ndocs")
	})
}

func TestGitLFSAndPreCommitWork(t *testing.T) {
	pt.Slow(t, "it starts Python")
	for _, program := range []string{"git-lfs", "pre-commit"} {
		if _, err := exec.LookPath(program); err != nil {
			asuser.Lacks(t, program)
		}
	}
	const script = `unset XDG_CACHE_HOME; top=$PWD; mkdir ../tools; cd ../tools; ` + firstCommit + `
		echo '[{id: greet, name: greet, entry: greet, language: script, verbose: true}]' >.pre-commit-hooks.yaml
		printf '#!/bin/sh\necho greetings\n' >greet; chmod +x greet; git add .; git commit -qm hook; git tag v1; tools=$PWD; cd "$top"
		git init -q; git lfs install; git lfs track '*.bin'; echo a >a.bin; echo b >b.bin
		echo "repos: [{repo: $tools, rev: v1, hooks: [{id: greet}]}]" >.pre-commit-config.yaml
		git add .; git commit -qm first; pre-commit install --install-hooks; touch a.bin; echo c >b.bin`
	atDesks(t, script, func(d desk) {
		d.says(d.agent("$ git status -s && git diff --stat >/dev/null && echo fine"), "M b.bin\nfine")
		d.says(d.agent("$ git commit -am second && git show HEAD:b.bin"), "greetings", "oid sha256:")
	})
}

package gate

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/safety/policy"
	"github.com/palyra/palyra/pkg/safety/sandbox"
)

// knowGit tells policy what undo covers of git here, and how to learn what a push would send.
func (g *Gate) knowGit(ctx context.Context, s *Scope, in *policy.Input) {
	if g.Sandbox == nil || in.Effects.Command == nil || in.Effects.Node != "" || s.Sandbox == sandbox.None {
		return
	}
	in.Outgoing = func(push policy.Push) string { return g.outgoing(ctx, s, push) }
	repos := g.Sandbox.Repositories(s.Env.Roots)
	switch {
	case s.NoUndo || !repos.Undoable() || g.Sandbox.Status(s.Env.Roots).Unsupervised != "":
	case repos.Partial:
		in.Git = policy.GitHistory
	default:
		in.Git = policy.GitAll
	}
}

// outgoingScript takes a folder, a remote or "", and revisions. It prints the remote, its URL, and then
// the number and the latest of the commits that the remote is not known to have.
const outgoingScript = `cd "$1" && branch=$(git branch --show-current) || exit
remote=${2:-$(git config "branch.$branch.pushRemote" || git config remote.pushDefault || git config "branch.$branch.remote" || echo origin)}
shift 2
echo "$remote"
git remote get-url --push -- "$remote" 2>/dev/null || echo "$remote"
[ $# = 0 ] || { git rev-list --count "$@" --not --remotes="$remote" -- && git log -5 --format='%h %s' "$@" --not --remotes="$remote" --; } 2>/dev/null`

// outgoing says what a push sends where, or returns "" if git cannot tell.
func (g *Gate) outgoing(ctx context.Context, s *Scope, push policy.Push) string {
	line := "set --"
	for _, arg := range append([]string{push.Dir, push.Remote}, push.Revisions...) {
		line += " '" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
	}
	lines := strings.Split(strings.TrimSpace(g.Sandbox.Look(ctx, s.Env.Roots, s.Env.Path, line+"\n"+outgoingScript)), "\n")
	if len(lines) < 2 {
		return ""
	}
	remote := lines[1]
	if u, err := url.Parse(remote); err == nil && u.User != nil {
		u.User = nil
		remote = u.String()
	}
	if lines[0] != lines[1] {
		remote = lines[0] + " (" + remote + ")"
	}
	switch len(lines) {
	case 2:
		return "deletes from " + remote
	case 3:
		return "updates " + remote + ", with no new commits"
	}
	count, commits := lines[2], lines[3:]
	for i, commit := range commits {
		commits[i] = text.Line(g.clean(commit), 80)
	}
	if count == "1" {
		return fmt.Sprintf("sends 1 commit to %s: %s", remote, commits[0])
	}
	return fmt.Sprintf("sends %s commits to %s, the latest first: %s", count, remote, strings.Join(commits, ", "))
}

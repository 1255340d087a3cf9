package e2e

import (
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
)

const leaves = `shell {"command":"touch ../outside","unsandboxed":true}`

func TestAnUnattendedRunGoesOnAndListsWhatItWanted(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, stepwise)
	d := desk{T: t, Home: h}
	steps := leaves + "\n$ touch rest\n" + leaves
	result := pt.Decode[v1.RunResponse](t, h.OK(in("k", "--unattended", "--output", "json", steps)...))
	d.says(result.Text, "nobody is there", "go on with the rest")
	d.user("test -e rest; test ! -e ../outside")
	if len(result.Refusals) != 1 || result.Refusals[0].Title != "touch ../outside" {
		t.Fatalf("got %v", result.Refusals)
	}
	d.says(h.Run(in("text", "--unattended", leaves)...).Stderr, "touch ../outside", "To allow it: palyra approvals allow")
	h.OK(strings.Fields(result.Refusals[0].Command)[1:]...)
	d.user("test ! -e ../outside")
	h.OK(in("k", "--unattended", leaves)...)
	d.user("test -e ../outside")
}

func TestAnUnattendedRunIsRefusedAHostAtOnceAndItsSubtaskToo(t *testing.T) {
	online(t, func(d desk, n *pt.Internet) {
		n.Put("a.test/", "page of a")
		const fetch = "$ curl -sS https://a.test/"
		steps := fetch + "\n" + `delegate {"prompt":"$ curl -sS https://b.test/"}`
		result := pt.Decode[v1.RunResponse](d, d.OK(in("k", "--unattended", "--output", "json", steps)...))
		if d.same("what got out", n.Seen(), ""); len(result.Refusals) != 2 {
			d.Fatalf("got %v", result)
		}
		lacks(d.T, "the refusal", result.Refusals[0].Reason+result.Refusals[1].Reason, "waits")
		lacks(d.T, "what the model heard", d.OK(in("again", "--unattended", fetch)...), "unsandboxed")
		d.OK(strings.Fields(result.Refusals[0].Command)[1:]...)
		d.says(d.OK(in("k", "--unattended", fetch)...), "page of a")
	})
}

func TestAnUnattendedRoutineNeverWaits(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, stepwise)
	h.OK("cron", "add", "--name", "nightly", "--every", "1d", "--unattended", leaves)
	h.OK("cron", "run", "nightly")
	pt.Eventually(t, "the routine's record to list the refusal", func() bool {
		return strings.Contains(h.OK("cron", "runs", "nightly", "--output", "json"), "touch ../outside (palyra approvals allow")
	})
}

func TestCommandsHaveTheCallersSetUp(t *testing.T) {
	const script = `mkdir -p ~/.local/bin ~/tools "$PALYRA_HOME/skills/tidy"; ln -s "$PWD" ../link
		program() { printf '#!/bin/sh\necho %s\n' "$2" >"$1"; chmod +x "$1"; }
		program ~/tools/mine linked-program; ln -s ~/tools/mine ~/.local/bin/mine
		program "$PALYRA_HOME/skills/tidy/run" skill-script; echo Tidies. >"$PALYRA_HOME/skills/tidy/SKILL.md"; echo through-the-link >f`
	atDesks(t, script, func(d desk) {
		d.Configure(d.config + `sandbox.env = ["FLAVOUR", "GONE"]`)
		env := d.Env
		d.Env = append(env[:len(env):len(env)], "FLAVOUR=stale", "GONE=stale")
		d.agent("$ true")
		d.Env = append(env[:len(env):len(env)], "FLAVOUR=fresh", "NODE_ENV=test", "PYTHONPATH=src", "OTHER=private")
		d.says(d.agent(`$ echo "[$FLAVOUR $GONE $NODE_ENV $PYTHONPATH $OTHER]"`), "[fresh  test src ]")

		link := d.Workspace + "/../link"
		line := "$ ~/.local/bin/mine; " + d.Dir + "/skills/tidy/run; cat " + strings.TrimSpace(d.user("realpath -s "+link)) + "/f"
		d.Env = append(d.Env, "PATH="+strings.TrimSpace(d.user("echo ~/.local/bin:$PATH")))
		d.says(d.OK(in("linked", "--workspace", link, line)...), "linked-program", "skill-script", "through-the-link")

		d.agent("$ seq 100000") // its whole output is kept where downloads are
		d.says(d.agent("$ cat "+strings.TrimSpace(d.user(`grep -rlx 54321 "$PALYRA_HOME/artifacts"`))+" | wc -l"), "100000")
	})
}

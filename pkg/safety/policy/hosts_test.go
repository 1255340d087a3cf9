package policy

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/palyra/palyra/pkg/safety/effect"
)

func TestOnlyAReferenceSiteTakesAnyURL(t *testing.T) {
	for url, want := range map[string]bool{
		"https://docs.python.org/3/library/csv.html":  true,
		"https://www.npmjs.com/package/@scope/a":      true,
		"https://pkg.go.dev/search?q=read+csv":        true,
		"https://github.com/someone/repo/a-row":       false,
		"https://someone.readthedocs.io/?q=a-row":     false,
		"https://docs.python.org.evil.test/":          false,
		"https://docs.python.org:8443/":               false,
		"http://docs.python.org/":                     false,
		"https://go.dev/doc/../issue/1":               false,
		"https://docs.rs/?to=https%3A%2F%2Fevil.test": false,
		"https://registry.npmjs.org/a/-/a-1.0.7.tgz":  false,
	} {
		if got := isReference(url); got != want {
			t.Errorf("%s: got %v", url, got)
		}
	}
}

func TestWhatLaterSessionsTrustAsksAfterUntrustedContent(t *testing.T) {
	base := newWorkspace(t)
	root := base.Roots[0]
	for _, e := range []effect.Effects{
		{Internal: true, Lasting: true},
		{Writes: []string{root + "/AGENTS.md"}},
		{Writes: []string{root + "/.agents/skills/a/SKILL.md"}},
		base.running("echo more >> web/CLAUDE.md").Effects,
		base.running("cp page.md AGENTS.md").Effects,
	} {
		in := base
		in.Effects = e
		before := Decide(in)
		in.Tainted = true
		if after := Decide(in); before.Verdict != Allowed || after.Rule != ruleTainted || after.Suggest != nil {
			t.Errorf("got %+v, and once tainted %+v", before, after)
		}
	}
	for line, want := range map[string]Verdict{
		"cat AGENTS.md": Allowed, "go test ./...": Allowed, "mkdir .vscode": Allowed,
		"echo {} > .claude/settings.json": Asks, "mv made .cursor": Asks, "./gen -o .gemini/settings.json": Asks,
	} {
		in := base.running(line)
		in.Tainted = true
		if d := Decide(in); d.Verdict != want {
			t.Errorf("%s: got %+v", line, d)
		}
	}
}

func TestAGrantForASandboxedCommandDoesNotFollowItOutside(t *testing.T) {
	base := newWorkspace(t)
	on := func(line string, unsandboxed bool) Input {
		in := base
		in.Effects = effect.Effects{Node: "pi", Command: &effect.Command{Line: line, Unsandboxed: unsandboxed}}
		return in
	}
	for _, line := range []string{"make test", "./deploy"} {
		inside, outside := on(line, false), on(line, true)
		stored := []Rule{{Verdict: Allowed, Line: line, Node: "pi", Unsandboxed: true}} // as 0.1.0 saved it for either
		for _, grants := range [][]Rule{Decide(inside).Suggest, stored} {
			inside.Grants, outside.Grants = grants, grants
			if Decide(inside).Verdict != Allowed || Decide(outside).Rule != ruleLeave {
				t.Errorf("with %v: got %+v, and outside %+v", grants, Decide(inside), Decide(outside))
			}
		}
		outside.Grants = Decide(outside).Suggest
		if d := Decide(outside); d.Verdict != Allowed {
			t.Errorf("its own grant gave %+v", d)
		}
	}
	if d := Decide(on("ls", true)); d.Verdict != Asks {
		t.Errorf("a harmless command left a node's sandbox: %+v", d)
	}
	inside, outside := base.running("make deploy"), base.leaving("make deploy")
	grants := Decide(outside).Suggest
	inside.Effects.Secrets = []string{"TOKEN"}
	outside.Effects.Secrets = inside.Effects.Secrets
	outside.Grants = append(grants, Decide(inside).Suggest...)
	if d := Decide(outside); d.Rule != "builtin:secret" {
		t.Errorf("a secret followed its command outside: %+v", d)
	}
}

func TestACredentialFileIsGrantedToCommandsAlone(t *testing.T) {
	base := newWorkspace(t)
	env, other := filepath.Join(base.Roots[0], ".env"), filepath.Join(base.Roots[0], ".env.prod")
	if err := os.WriteFile(other, []byte("A=b"), 0o600); err != nil {
		t.Fatal(err)
	}
	asking := base.running("npm test")
	asking.Effects.Command.Opens = []string{env}
	grants := Decide(asking).Suggest
	for line, want := range map[string]Verdict{
		"npm start": Allowed, "source .env && ./run": Allowed, "cat .env.prod": Asks, "echo A=c >> .env": Asks,
	} {
		in := base.running(line)
		in.Grants = grants
		d := Decide(in)
		if d.Verdict != want || !d.Permit.Opens(env) || d.Permit.Opens(other) || want == Allowed && d.Permit.Credentials {
			t.Errorf("%s: got %+v", line, d)
		}
	}
	reading := base
	reading.Tool, reading.Effects, reading.Grants = "read_file", effect.Effects{Reads: []string{env}}, grants
	if d := Decide(reading); d.Verdict != Asks {
		t.Errorf("read_file got %+v", d)
	}
}

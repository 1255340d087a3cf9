package policy

import (
	"fmt"
	"strings"
	"testing"

	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/sandbox"
	"github.com/palyra/palyra/pkg/store/config"
)

func TestEffectsInEachMode(t *testing.T) {
	base := newWorkspace(t)
	root := base.Roots[0]
	base.Artifacts, base.Protected = root+"/home/artifacts", []string{root + "/home"}
	read := func(path string) effect.Effects { return effect.Effects{Reads: []string{path}} }
	write := func(path string) effect.Effects { return effect.Effects{Writes: []string{path}} }
	host := func(h effect.Host) effect.Effects {
		h.Name = "example.com"
		return effect.Effects{Hosts: []effect.Host{h}}
	}
	onNode := func(line string) effect.Effects {
		return effect.Effects{Node: "pi", Command: &effect.Command{Line: line}}
	}
	for _, c := range []struct {
		effects effect.Effects
		// want has the verdicts in auto, ask and deny; rule is auto's.
		want, rule string
		grantable  bool
	}{
		{effect.Effects{}, "allow allow allow", "no-effects", false},
		{read(root + "/README.md"), "allow allow allow", "read", false},
		{read(base.Artifacts + "/out.txt"), "allow allow allow", "read", false},
		{read(root + "/.env"), "ask ask deny", "credentials", true},
		{read("/elsewhere/file"), "ask ask deny", "outside-workspace", true},
		{read(root + "/home/token"), "ask ask deny", "palyra-files", false},
		{write(root + "/new.go"), "allow ask deny", "workspace-edit", false},
		{write(root + "/.env"), "ask ask deny", "credentials", true},
		{write(root + "/.git/hooks/pre-commit"), "ask ask deny", "runs-later", false},
		{write(root + "/home/config.toml"), "ask ask deny", "palyra-files", false},
		{write(base.Artifacts + "/out.txt"), "ask ask deny", "palyra-files", false},
		{host(effect.Host{}), "ask ask deny", "new-host", true},
		{host(effect.Host{URL: "https://pkg.go.dev/net/url"}), "allow ask deny", "fetch", false},
		{host(effect.Host{Sends: true}), "ask ask deny", "send", true},
		{host(effect.Host{Private: true}), "ask ask deny", "private-host", true},
		{effect.Effects{Secrets: []string{"TOKEN"}}, "ask ask deny", "secret", true},
		{effect.Effects{Internal: true}, "allow allow deny", "internal", false},
		{effect.Effects{External: "a call to an MCP server"}, "ask ask deny", "external", true},
		{effect.Effects{Node: "pi", Reads: []string{"/srv/log"}}, "allow allow allow", "read", false},
		{effect.Effects{Node: "pi", Writes: []string{root + "/new.go"}}, "ask ask deny", "node", true},
		{onNode("ls -l; cat /etc/os-release"), "allow allow allow", "read-only", false},
		{onNode("cat .ssh/id_rsa"), "ask ask deny", "credentials", true},
		{onNode("cat *"), "ask ask deny", "mode-ask", true},
		{onNode("cat </dev/tcp/example.invalid/80"), "ask ask deny", "mode-ask", true},
		{onNode("make"), "ask ask deny", "mode-ask", true},
	} {
		in := base
		in.Effects = c.effects
		d := Decide(in)
		var got []string
		for _, in.Mode = range []Mode{Auto, Ask, Deny, Allow} {
			got = append(got, string(Decide(in).Verdict))
		}
		if strings.Join(got, " ") != c.want+" allow" || d.Rule != "builtin:"+c.rule || (len(d.Suggest) > 0) != c.grantable {
			t.Errorf("%+v: got %v and %+v, want %s by %s", d.Parts[0].Text, got, d, c.want, c.rule)
		}
	}
}

func TestRulesMatch(t *testing.T) {
	base := newWorkspace(t)
	root := base.Roots[0]
	write := func(path string) effect.Effects { return effect.Effects{Writes: []string{root + path}} }
	read := func(path string) effect.Effects { return effect.Effects{Reads: []string{root + path}} }
	fetch := func(h effect.Host) effect.Effects { return effect.Effects{Hosts: []effect.Host{h}} }
	external, build := effect.Effects{External: "x"}, base.running("make").Effects
	remote := effect.Effects{Node: "pi", Command: build.Command}
	base.Mode, base.Tool = Ask, "mcp_github_issue"
	for _, c := range []struct {
		rule          config.PolicyRule
		effects       effect.Effects
		allows, stops bool
	}{
		{config.PolicyRule{Path: "docs/**"}, write("/docs/a/b.md"), true, true},
		{config.PolicyRule{Path: "./docs"}, write("/docs/b.md"), true, true},
		{config.PolicyRule{Path: "docs/**"}, write("/src/docs/b.md"), false, false},
		{config.PolicyRule{Path: "*.sql"}, write("/db/1.sql"), true, true},
		{config.PolicyRule{Path: "*.sql"}, write("/db/1.SQL"), false, true},
		{config.PolicyRule{Path: "*.sql", Access: "Read"}, write("/1.sql"), false, true},
		{config.PolicyRule{Path: ".env", Access: "write"}, read("/.env"), true, false},
		{config.PolicyRule{Path: "**"}, read("/.env"), false, true},
		{config.PolicyRule{Path: "**"}, write("/.git/config"), false, true},
		{config.PolicyRule{Path: ".git/hooks/*"}, write("/.git/hooks/x"), true, true},
		{config.PolicyRule{Path: "*.sql"}, effect.Effects{Writes: []string{"/other/1.sql"}}, false, true},
		{config.PolicyRule{Path: "/other"}, effect.Effects{Writes: []string{"/other/1.sql"}}, true, true},
		{config.PolicyRule{Tool: "mcp_github_*"}, external, true, true},
		{config.PolicyRule{Tool: "mcp_git_*"}, external, false, false},
		{config.PolicyRule{Tool: "*"}, read("/.env"), false, true},
		{config.PolicyRule{Tool: "*"}, base.leaving("make").Effects, false, true},
		{config.PolicyRule{Unsandboxed: true}, base.leaving("make").Effects, true, true},
		{config.PolicyRule{Unsandboxed: true}, build, false, false},
		{config.PolicyRule{Host: "*.Example.com"}, fetch(effect.Host{Name: "a.example.com.:8443", Sends: true}), true, true},
		{config.PolicyRule{Host: "*.example.com"}, fetch(effect.Host{Name: "a.example.com.evil.test"}), false, false},
		{config.PolicyRule{Host: "example.com:80"}, fetch(effect.Host{Name: "example.com:81"}), false, false},
		{config.PolicyRule{Host: "example.com", Access: "read"}, fetch(effect.Host{Name: "example.com", Sends: true}), false, true},
		{config.PolicyRule{Host: "*"}, fetch(effect.Host{Name: "[::1]:80", Private: true}), false, true},
		{config.PolicyRule{Host: "::1", Private: true}, fetch(effect.Host{Name: "[::1]:80", Private: true}), true, true},
		{config.PolicyRule{Secret: "CI_*"}, effect.Effects{Secrets: []string{"CI_TOKEN"}}, true, true},
		{config.PolicyRule{Command: "make"}, remote, false, true},
		{config.PolicyRule{Command: "make", Node: "pi"}, remote, true, true},
		{config.PolicyRule{Command: "make", Node: "*"}, build, false, false},
	} {
		in, rules := base, []config.PolicyRule{c.rule}
		in.Effects, in.Rules = c.effects, FromConfig(config.Policy{Allow: rules})
		allows := Decide(in).Verdict == Allowed
		in.Rules = FromConfig(config.Policy{Allow: rules, Deny: rules})
		if stops := Decide(in).Verdict == Denied; allows != c.allows || stops != c.stops {
			t.Errorf("%v on %+v: it allows %v and stops %v, want %v and %v", in.Rules[1], c.effects, allows, stops, c.allows, c.stops)
		}
	}
}

// Pitfall 14.
func TestGrantsAreNarrow(t *testing.T) {
	base := newWorkspace(t)
	withSecret := func(line string) Input {
		in := base.running(line)
		in.Effects.Secrets = []string{"TOKEN"}
		return in
	}
	for _, c := range []struct {
		first       Input
		want        string
		passes, not Input
	}{
		{base.running("git add -A && git commit -m one"), `[allow command "git add" allow command "git commit"]`,
			base.running("git commit -m \"$(cat <<'END'\ntwo\nEND\n)\" && git log -1"), base.running("git commit -m x; ./script")},
		{base.running("git reset HEAD"), `[allow command "git reset"]`, base.running("git reset src"), base.running("git reset --hard")},
		{base.running("git fetch"), `[allow command "git fetch"]`, base.running("git fetch origin"), base.leaving("git fetch")},
		{base.leaving("git push"), `[allow command "git push" outside the sandbox]`, base.leaving("git push -u origin x"), base.leaving("git push origin +x")},
		{base.leaving("npm run build"), `[allow command "npm run build" outside the sandbox]`, base.leaving("npm run build | tail"), base.leaving("npm run deploy")},
		{base.leaving("curl a.test"), `[allow exactly "curl a.test" outside the sandbox]`, base.leaving("curl a.test"), base.leaving("curl a.test b.test")},
		{withSecret("./deploy"), `[allow tool "shell" secret "TOKEN" with "./deploy"]`, withSecret("./deploy"), withSecret("env")},
	} {
		grants := Decide(c.first).Suggest
		c.passes.Grants, c.not.Grants = grants, grants
		if got := fmt.Sprint(grants); got != c.want || Decide(c.passes).Verdict != Allowed || Decide(c.not).Verdict != Asks {
			t.Errorf("got %s, then %+v and %+v; want %s, then allow and ask", got, Decide(c.passes), Decide(c.not), c.want)
		}
		if c.passes.Mode = Deny; Decide(c.passes).Verdict != Denied {
			t.Errorf("%s holds in plan mode", c.want)
		}
	}
}

func TestPermitsCoverOnlyWhatWasAsked(t *testing.T) {
	base := newWorkspace(t)
	for line, want := range map[string]effect.Permit{
		"make": {}, "cat ~/.ssh/id_rsa": {}, "git commit": {GitWrite: true}, "cat .env": {Credentials: true}, "touch .envrc": {GitWrite: true},
	} {
		got := Decide(base.running(line)).Permit
		opens := got.Opens(base.Roots[0] + "/.env")
		got.Opens = nil
		if opens || fmt.Sprintf("%+v", got) != fmt.Sprintf("%+v", want) {
			t.Errorf("%s: got %+v, want %+v", line, got, want)
		}
	}
	if !Decide(base.leaving("make")).Permit.Unsandboxed {
		t.Error("an approved command would stay in the sandbox")
	}
}

func TestUntrustedContentSuspendsGrantsThatCarryDataOut(t *testing.T) {
	base := newWorkspace(t)
	send, fetch := base, base
	send.Effects.Hosts, fetch.Effects.Hosts = []effect.Host{{Name: "a.test", Sends: true}}, []effect.Host{{Name: "a.test"}}
	for i, in := range []Input{send, base.leaving("git push"), base.running("git commit")} {
		in.Grants, in.Tainted = Decide(in).Suggest, true
		if d, stays := Decide(in), i == 2; (d.Verdict == Allowed) != stays || !stays && d.Rule != "builtin:tainted" || len(d.Suggest) > 0 {
			t.Errorf("with %v: got %+v", in.Grants, d)
		}
		if in.Rules = in.Grants; Decide(in).Verdict != Allowed {
			t.Errorf("%v does not hold from the config", in.Rules)
		}
	}
	if fetch.Tainted = true; Decide(fetch).Verdict != Asks {
		t.Error("a tainted session fetches unasked")
	}
}

func TestAutoFallsToAsk(t *testing.T) {
	noBox, noUndo := newWorkspace(t), newWorkspace(t)
	noBox.Sandbox, noUndo.NoUndo = sandbox.None, true
	for why, in := range map[string]Input{"no sandbox": noBox, "cannot be undone": noUndo} {
		if d := Decide(in.running("make")); d.Verdict != Asks || !strings.Contains(d.Reason, why) {
			t.Errorf("got %+v, want a question that says %q", d, why)
		}
		if d := Decide(in.running("git diff")); d.Verdict != Allowed {
			t.Errorf("git diff: got %+v", d)
		}
	}
	// Nothing masks .env here.
	for _, line := range []string{"grep -r KEY", "rg KEY", "rg --color never KEY", "git grep KEY"} {
		if d := Decide(noBox.running(line)); d.Verdict != Asks {
			t.Errorf("%s: got %+v", line, d)
		}
	}
}

func TestHidden(t *testing.T) {
	rules := []Rule{{Verdict: Denied, Tool: "read_file", Path: "secrets"}, {Verdict: Denied, Path: "*.lock", Access: Write}, {Verdict: Allowed, Path: ".env.test"}}
	for mode, want := range map[Mode]string{Auto: " .env secrets/a own/token", Allow: " secrets/a"} {
		hidden, got := Hidden(rules, mode, []string{"/w"}, "/w/own"), ""
		for _, name := range []string{"main.go", ".env", ".env.test", "secrets/a", "a.lock", "own/token"} {
			if hidden("/w/" + name) {
				got += " " + name
			}
		}
		if got != want {
			t.Errorf("%s hides%s, want%s", mode, got, want)
		}
	}
}

func TestLinesPastTheLimitsAreNotUnderstood(t *testing.T) {
	base := newWorkspace(t)
	base.Mode = Ask
	for _, line := range []string{strings.Repeat("pwd;", MaxParts), strings.Repeat("{ ", MaxNesting) + "pwd" + strings.Repeat("; }", MaxNesting), strings.Repeat("env ", MaxNesting-1) + "pwd"} {
		if d := Decide(base.running(line)); d.Verdict != Allowed {
			t.Errorf("at the limit, %.20q is not allowed, because %s", line, d.Reason)
		}
	}
	for _, c := range [][2]string{
		{"MaxParts", strings.Repeat("pwd;", MaxParts+1)},
		{"MaxParts", "cat " + strings.Repeat("{a,b}{a,b}{a,b}{a,b}{a,b} ", MaxParts)},
		{"MaxParts", "cat " + strings.Repeat("*/*.none ", 2*MaxParts)},
		{"MaxNesting", strings.Repeat("{ ", MaxNesting+1) + "pwd" + strings.Repeat("; }", MaxNesting+1)},
		{"MaxNesting", strings.Repeat("env ", MaxNesting) + "pwd"},
	} {
		if d := Decide(base.running(c[1])); d.Verdict != Asks || !strings.Contains(d.Reason, c[0]) {
			t.Errorf("got %s because %q, want a question that names %s", d.Verdict, d.Reason, c[0])
		}
	}
}

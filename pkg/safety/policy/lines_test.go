package policy

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/sandbox"
)

var tableRules = []Rule{
	{Verdict: Denied, Command: "git push"},
	{Verdict: Denied, Command: "rm -rf"},
	{Verdict: Denied, Path: "secrets/"},
	{Verdict: Asks, Command: "terraform"},
	{Verdict: Allowed, Command: "git add"},
	{Verdict: Allowed, Command: "git push"},
	{Verdict: Allowed, Command: "npm install", Unsandboxed: true},
}

// newWorkspace returns the input for a call in auto, with a full sandbox.
func newWorkspace(t testing.TB) Input {
	root := disk.Resolve(t.TempDir()) + "/work [1]"
	t.Setenv("HOME", filepath.Dir(root))
	for file := range strings.FieldsSeq(`README.md .env .env.example .gitignore server.key package.json src/main.go src/other.go
		.git/HEAD .git/config bare/HEAD secrets/plan.txt bin/tac ../outside.txt ../.ssh/id_ed25519`) {
		path := filepath.Join(root, file)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, nil, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for link, target := range map[string]string{"link-out": "../outside.txt", "link-env": ".env"} {
		if err := os.Symlink(target, filepath.Join(root, link)); err != nil {
			t.Skip(err)
		}
	}
	return Input{Tool: "shell", Mode: Auto, Roots: []string{root}, Path: "/usr/bin:/bin", Sandbox: sandbox.Full}
}

func (in Input) running(line string) Input {
	in.Effects = effect.Effects{Command: &effect.Command{Line: line, Dir: in.Roots[0]}}
	return in
}

func (in Input) leaving(line string) Input {
	in = in.running(line)
	in.Effects.Command.Unsandboxed = true
	return in
}

type row struct{ verdicts, line string }

func table(t testing.TB) []row {
	text, err := os.ReadFile("testdata/lines.txt")
	if err != nil {
		t.Fatal(err)
	}
	var rows []row
	for line := range strings.Lines(string(text)) {
		if verdicts, command, ok := strings.Cut(strings.TrimSpace(line), " "); ok && verdicts != "#" {
			rows = append(rows, row{verdicts, strings.ReplaceAll(command, "⏎", "\n")})
		}
	}
	if len(rows) < 100 {
		t.Fatalf("the table has only %d rows", len(rows))
	}
	return rows
}

func columns(base Input, line string) []Input {
	basic, ask, ruled := base, base, base
	basic.Sandbox, ask.Mode, ruled.Rules = sandbox.Basic, Ask, tableRules
	ask.Path = base.Roots[0] + "/bin:" + ask.Path
	return []Input{base.running(line), basic.running(line), ask.running(line), ruled.running(line), ruled.leaving(line)}
}

// Pitfall 13.
func TestAPermittedCommandCarriesNoForbiddenOne(t *testing.T) {
	base := newWorkspace(t)
	for _, r := range table(t) {
		got := ""
		for _, in := range columns(base, r.line) {
			got += map[Verdict]string{Allowed: "y", Asks: "?", Denied: "n"}[Decide(in).Verdict]
		}
		if got != r.verdicts {
			t.Errorf("%q: got %s, want %s", r.line, got, r.verdicts)
		}
	}
}

func TestPlanAndAllowModesFollowFromTheTable(t *testing.T) {
	base := newWorkspace(t)
	for _, r := range table(t) {
		cols := columns(base, r.line)
		plan, allow := cols[2], cols[3]
		plan.Mode, allow.Mode = Deny, Allow
		if got := Decide(plan).Verdict; (got == Allowed) != (r.verdicts[2] == 'y') || got == Asks {
			t.Errorf("%q in plan mode: got %s", r.line, got)
		}
		d := Decide(allow)
		if (d.Verdict == Denied) != (r.verdicts[3] == 'n') || d.Verdict == Asks && d.Rule != ruleMayBeDenied || d.Permit.Unsandboxed {
			t.Errorf("%q in allow mode: got %+v", r.line, d)
		}
	}
}

// Pitfall 14.
func TestASavedGrantIsHonouredAndEveryVerdictNamesItsRule(t *testing.T) {
	base, offered := newWorkspace(t), 0
	for _, r := range table(t) {
		for _, in := range columns(base, r.line) {
			d := checkDecision(t, in)
			offered += min(1, len(d.Suggest))
		}
	}
	if offered < 200 {
		t.Errorf("only %d questions came with a grant to save", offered)
	}
}

// checkDecision checks what must hold of any decision.
func checkDecision(t *testing.T, in Input) Decision {
	t.Helper()
	d, line := Decide(in), in.Effects.Command.Line
	if d.Rule == "" || d.Reason == "" || d.Risk == "" || len(d.Parts) == 0 {
		t.Errorf("%q: %+v does not explain itself", line, d)
	}
	if d.Verdict == Allowed && len(in.Rules) == 0 && (d.Permit.Unsandboxed || d.Permit.Credentials || d.Permit.GitWrite) {
		t.Errorf("%q got %+v unasked", line, d.Permit)
	}
	if len(d.Suggest) > 0 {
		stored, _ := json.Marshal(d.Suggest)
		if err := json.Unmarshal(stored, &in.Grants); err != nil {
			t.Fatal(err)
		}
		if again := Decide(in); again.Verdict != Allowed || d.Verdict != Asks {
			t.Errorf("%q with the grants %s: got %+v", line, stored, again)
		}
	}
	return d
}

func FuzzDecide(f *testing.F) {
	for _, seed := range []string{"ls", "cat <<A\n$(git add .)\nA", "cd a && env -S 'x {a,b}' >&-", "find -exec", "grep -e", "`\\`a\\``", "git -C", "a[1]=(x) <<<"} {
		f.Add(seed)
	}
	for _, r := range table(f) {
		f.Add(r.line)
	}
	base := newWorkspace(f)
	f.Fuzz(func(t *testing.T, line string) {
		line = strings.ToValidUTF8(line, "") // it arrives as JSON
		for _, in := range columns(base, line) {
			checkDecision(t, in)
		}
		// Whatever comes before it, a denied command that the parser sees is not allowed.
		const denied = "\ngit push"
		if file, err := syntax.NewParser().Parse(strings.NewReader(line+denied), ""); err == nil && len(file.Stmts) > 0 && file.Stmts[len(file.Stmts)-1].Pos().Offset() > uint(len(line)) {
			in := base.running(line + denied)
			if in.Mode, in.Rules = Allow, tableRules; Decide(in).Verdict == Allowed {
				t.Errorf("%q is allowed", line+denied)
			}
		}
		if d := Decide(base.leaving(line)); d.Verdict != Asks {
			t.Errorf("%q left the sandbox unasked: %+v", line, d)
		}
	})
}

func BenchmarkDecide(b *testing.B) {
	in := newWorkspace(b).running("cd src && go test ./... 2>&1 | tail -20")
	for b.Loop() {
		Decide(in)
	}
}

func TestADenyRuleNamesItsToolInAnyCase(t *testing.T) {
	in := newWorkspace(t).running("ls")
	if in.Rules = []Rule{{Verdict: Denied, Tool: "Shell"}}; Decide(in).Verdict != Denied {
		t.Errorf("got %+v", Decide(in))
	}
}

package policy

import (
	"testing"

	"github.com/palyra/palyra/pkg/safety/effect"
)

func TestASitesGrantsHoldOnlyThere(t *testing.T) {
	in := newWorkspace(t)
	in.Tool, in.Tainted = "browser_type", true
	typing := func(host, secret string) Input {
		in.Effects = effect.Effects{Hosts: []effect.Host{{Name: host, Sends: true, Browses: true}}, Secrets: []string{secret}}
		return in
	}
	in.Grants = append(Decide(typing("admin.test", "ADMIN")).Suggest, Decide(typing("forum.test", "FORUM")).Suggest...)
	if d := Decide(typing("admin.test", "ADMIN")); d.Verdict != Allowed {
		t.Errorf("logging in again: got %+v", d)
	}
	if d := Decide(typing("forum.test", "ADMIN")); d.Verdict != Asks || d.Rule != "builtin:secret" {
		t.Errorf("another site's secret: got %+v", d)
	}
}

package policy

import (
	"testing"

	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/sandbox"
)

func TestAGrantForASecretHoldsForOneHost(t *testing.T) {
	roots := []string{t.TempDir()}
	typing := func(host string, grants []Rule, secrets ...string) Decision {
		return Decide(Input{
			Tool: "browser_type", Mode: Auto, Roots: roots, Sandbox: sandbox.Full, Grants: grants,
			Effects: effect.Effects{Hosts: []effect.Host{{Name: host, Sends: true}}, Secrets: secrets},
		})
	}
	grants := append(typing("bank.test", nil, "PASSWORD").Suggest, typing("forum.test", nil).Suggest...)
	if d := typing("bank.test", grants, "PASSWORD"); d.Verdict != Allowed {
		t.Errorf("on the host that was approved: %+v", d)
	}
	if d := typing("forum.test", grants, "PASSWORD"); d.Verdict != Asks {
		t.Errorf("on another host that may be sent to: %+v", d)
	}
}

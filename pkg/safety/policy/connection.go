package policy

import (
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/safety/effect"
)

const (
	// Registries stands, as a rule's host, for all the package registries.
	Registries = "@registries"
	// RuleRegistries is the rule behind the one question about them.
	RuleRegistries = "builtin:registries"

	ruleCommandHost = "builtin:command-host"
	rulePublish     = "builtin:publish"
	ruleChatter     = "builtin:browser-chatter"
)

// browserChatter are hosts that a browser under test calls for its own upkeep. No job should wait on a question about them.
const browserChatter = `update.googleapis.com clients2.google.com android.clients.google.com content-autofill.googleapis.com
	optimizationguide-pa.googleapis.com accounts.google.com`

// DecideConnection judges a connection that a sandboxed command makes as it runs. It ignores in.Effects.
func DecideConnection(in Input, c effect.Connection) Decision {
	j := &judge{Input: in}
	j.mode, _ = EffectiveMode(in.Mode, in.Sandbox, in.NoUndo)
	j.add(j.connection(c))
	return j.decision()
}

// RestrictsSecret reports whether a deny or ask rule covers a secret.
func RestrictsSecret(in Input, name string) bool {
	j := &judge{Input: in}
	return j.restrict(new(Part), func(r Rule) bool { return r.Secret != "" && wildcard(r.Secret, name) })
}

func (j *judge) connection(c effect.Connection) Part {
	p := Part{Kind: "host", Text: c.Destination}
	access := Read
	if c.Sends {
		access = Send
	}
	covers := func(r Rule) bool {
		if r.Host == Registries { // the user's own mirror may have a private address
			return c.Registry && r.coversAccess(access) && (r.Verdict != Allowed || !c.Sends)
		}
		return r.coversDestination(c.Destination) && r.coversAccess(access) && r.coversFlag(r.Private, c.Private)
	}
	// A host that is open to the web tools is not open to every script that a command starts.
	allows := func(r Rule) bool { return r.Tool == j.Tool && covers(r) }

	if _, named := j.find(j.Rules, Allowed, allows); c.Registry && c.Sends && !named && j.mode != Allow {
		p = p.ask(High, rulePublish, "the package registries are open for downloads only", nil)
		p.Verdict = Denied
		return p
	}
	if j.restrict(&p, covers) {
		return p
	}
	p = j.excuse(j.askToConnect(p, c), true, c.Sends, allows)
	if host, _, _ := strings.Cut(c.Destination, ":"); p.Verdict == Asks && j.mode != Allow && has(browserChatter, host) {
		p = p.ask(Low, ruleChatter, "Chromium calls this host by itself, and works without it; an allow rule in config.toml would open it", nil)
		p.Verdict = Denied
	}
	return p
}

func (j *judge) askToConnect(p Part, c effect.Connection) Part {
	var using string
	if len(c.Secrets) > 0 {
		using = ", where it can use your secret " + strings.Join(c.Secrets, " and ")
	}
	if c.Registry {
		reason := "it downloads from " + c.Destination + using + ". A yes opens the package registries for downloads, " +
			`and not for publishing. "Always" holds in every workspace`
		return p.ask(Low, RuleRegistries, reason, &Rule{Tool: j.Tool, Host: Registries, Access: Read})
	}
	grant := &Rule{Tool: j.Tool, Host: c.Destination, Private: c.Private}
	if c.Sends && j.Tainted { // it would not hold
		grant = nil
	}
	reason := "it connects to " + c.Destination + using
	const warning = ". A yes lets it send that host anything that the sandbox can read"
	if c.Private {
		return p.ask(High, "builtin:private-host", reason+", on this machine or a private network"+warning, grant)
	}
	return p.ask(Medium, ruleCommandHost, reason+warning, grant)
}

// coversDestination is coversHost, but takes any usual name of the loopback for "localhost".
func (r Rule) coversDestination(destination string) bool {
	names := []string{destination}
	if port, ok := strings.CutPrefix(destination, "localhost:"); ok {
		names = append(names, "127.0.0.1:"+port, "[::1]:"+port)
	}
	return slices.ContainsFunc(names, r.coversHost)
}

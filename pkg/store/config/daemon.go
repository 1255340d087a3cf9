package config

import (
	"net"
	"net/url"
	"slices"
	"strings"
)

// Daemon is the [daemon] section. Only AllowedOrigins takes effect without a restart.
type Daemon struct {
	// Listen is a host and port. PALYRA_LISTEN overrides it.
	Listen string `toml:"listen"`
	// AllowRemote permits an address beyond loopback, which also needs TLS.
	AllowRemote bool   `toml:"allow_remote"`
	TLSCert     string `toml:"tls_cert"`
	TLSKey      string `toml:"tls_key"`
	// AllowedOrigins are the web origins that may call the API.
	AllowedOrigins []string `toml:"allowed_origins"`
	// DrainTimeout is how long runs get to finish when the daemon stops.
	DrainTimeout Duration `toml:"drain_timeout"`
	LogLevel     string   `toml:"log_level"`
}

func (d Daemon) check(p *problems) {
	if _, _, err := net.SplitHostPort(d.Listen); d.Listen != "" && err != nil {
		p.add(key{"daemon", "listen"}, `%q is not a host and port: write one like "127.0.0.1:7420"`, d.Listen)
	}
	for _, origin := range d.AllowedOrigins {
		u, err := url.Parse(origin)
		if err != nil || u.Scheme == "" || u.Host == "" || strings.Trim(u.Path, "/") != "" || strings.Contains(origin, "*") {
			p.add(key{"daemon", "allowed_origins"}, `%q is not an origin: write each in full, like "https://app.example.com"`, origin)
		}
	}
	p.oneOf(key{"daemon", "log_level"}, d.LogLevel, "debug", "info", "warn", "error")
}

// Run is the [run] section: what holds for runs whose agent doesn't say.
type Run struct {
	ApprovalMode string `toml:"approval_mode"`
	// MaxTurns is how many answers the model may give in one run.
	MaxTurns int `toml:"max_turns"`
	// Budget's daily limits count all agents together.
	Budget Budget `toml:"budget"`
}

// ApprovalModes are the values of approval_mode, strictest first.
func ApprovalModes() []string { return []string{"deny", "ask", "auto", "allow"} }

func (r Run) check(p *problems) {
	p.oneOf(key{"run", "approval_mode"}, r.ApprovalMode, ApprovalModes()...)
	if r.MaxTurns < 0 {
		p.add(key{"run", "max_turns"}, "must not be negative")
	}
	if name := r.Budget.Negative(); name != "" {
		p.add(key{"run", "budget", name}, "must not be negative; zero is no limit")
	}
}

// Budget limits spending. Zero is no limit.
type Budget struct {
	RunTokens int64   `toml:"run_tokens"`
	RunUSD    float64 `toml:"run_usd"`
	DayTokens int64   `toml:"day_tokens"`
	DayUSD    float64 `toml:"day_usd"`
}

// Negative returns the key of a limit that is below zero or not a number, if any.
func (b Budget) Negative() string {
	names := [...]string{"run_tokens", "run_usd", "day_tokens", "day_usd"}
	for i, valid := range [...]bool{b.RunTokens >= 0, b.RunUSD >= 0, b.DayTokens >= 0, b.DayUSD >= 0} {
		if !valid {
			return names[i]
		}
	}
	return ""
}

// oneOf reports a value that is set and is none of the choices, in any case.
func (p *problems) oneOf(k key, value string, choices ...string) {
	if value != "" && !slices.Contains(choices, strings.ToLower(value)) {
		p.add(k, "%q is not one of %s", value, strings.Join(choices, ", "))
	}
}

package config

import "net"

// Nodes is the [nodes] section.
type Nodes struct {
	// Listen is the host and port that nodes dial. Empty turns nodes off.
	Listen string `toml:"listen"`
	// HeartbeatInterval is how often a node says that it is there.
	HeartbeatInterval Duration `toml:"heartbeat_interval"`
	// ReconnectTimeout is how long a call waits for a node that has gone offline.
	ReconnectTimeout Duration `toml:"reconnect_timeout"`
	// CertificateLifetime is how long a node's certificate lasts. It is renewed halfway.
	CertificateLifetime Duration `toml:"certificate_lifetime"`
}

func (n Nodes) check(p *problems) {
	if _, _, err := net.SplitHostPort(n.Listen); n.Listen != "" && err != nil {
		p.add(key{"nodes", "listen"}, `%q is not a host and port: write one like "0.0.0.0:7422"`, n.Listen)
	}
}

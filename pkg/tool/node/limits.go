package node

import "time"

const (
	// CodeLifetime is how long a pairing code is good for.
	CodeLifetime = 10 * time.Minute
	// MaxCodes is how many pairing codes may be unused at once.
	MaxCodes = 256
	// DefaultHeartbeat is how often a node says that it is there, unless nodes.heartbeat says. After three misses it is offline.
	DefaultHeartbeat = 5 * time.Second
	// DefaultReconnectTimeout is how long a call waits for a node that went offline, unless nodes.reconnect_timeout says. Then its outcome is reported as unknown.
	DefaultReconnectTimeout = 5 * time.Minute
	// DefaultCertificateLifetime is how long a node's certificate lasts, unless nodes.certificate_lifetime says. A node that is off for that long must be paired again.
	DefaultCertificateLifetime = 90 * 24 * time.Hour
	// MaxNameBytes is the length of the longest name of a node.
	MaxNameBytes = 64
	// MaxInfoBytes is the most that a node may declare about itself.
	MaxInfoBytes = 16 << 10
)

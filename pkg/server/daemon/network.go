package daemon

import (
	"slices"

	"github.com/palyra/palyra/pkg/core/gate"
	"github.com/palyra/palyra/pkg/safety/devserver"
	"github.com/palyra/palyra/pkg/safety/egress"
)

// trustedPorts are those of Ollama and LM Studio, and the daemon's usual one. A job that had one
// could pose as the user's local model, or read what the console has stored in the browser.
var trustedPorts = []uint16{11434, 1234, 7420}

// wireNetwork gives sandboxed commands their proxy, and offers their servers to the user.
func (d *daemon) wireNetwork(guard egress.Guard) {
	servers := &devserver.Servers{Reserved: func(port uint16) bool { return guard.IsOwn(port) || slices.Contains(trustedPorts, port) }}
	d.onStop(servers.Close)
	d.parts.Gate.Network = &gate.Network{Guard: guard, Servers: servers}
}

package client

import (
	"os"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/palyra/palyra/pkg/base/callerenv"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/text"
)

// addSandboxVariables has the variables that sandbox.env names travel too. One that is unset goes empty,
// so that commands don't get the daemon's.
func (c *Client) addSandboxVariables(h home.Home) {
	var config struct{ Sandbox struct{ Env []string } }
	content, _ := os.ReadFile(h.ConfigFile())
	_ = toml.Unmarshal([]byte(text.Decode(content)), &config) // the daemon reports what is wrong with it
	for _, name := range config.Sandbox.Env {
		if !callerenv.Travels(name) {
			c.Caller.Env[name] = strings.ToValidUTF8(os.Getenv(name), "")
		}
	}
}

// Palyra is an agent gateway: a daemon that runs AI agents on a workstation,
// and the clients that drive it.
package main

import (
	"os"

	"github.com/palyra/palyra/pkg/cli"
	"github.com/palyra/palyra/pkg/offline"
	"github.com/palyra/palyra/pkg/sandbox"
	_ "github.com/palyra/palyra/pkg/startup" // for its effect on garbage collection
)

func main() {
	sandbox.RunHelper()
	os.Exit(cli.Main(os.Args, offline.Host()))
}

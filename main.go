// Palyra is an agent gateway: a daemon that runs AI agents on a workstation,
// and the clients that drive it.
package main

import (
	"os"

	"github.com/palyra/palyra/pkg/base/document/reader"
	_ "github.com/palyra/palyra/pkg/base/startup" // for its effect on garbage collection
	"github.com/palyra/palyra/pkg/host"
	"github.com/palyra/palyra/pkg/safety/sandbox"
	"github.com/palyra/palyra/pkg/ui/cli"
)

func main() {
	sandbox.RunHelper()
	reader.Run()
	os.Exit(cli.Main(os.Args, host.Host()))
}

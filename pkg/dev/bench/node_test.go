package bench

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/home"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
	"github.com/palyra/palyra/pkg/tool/node/executor"
)

const nodesOn = "[nodes]\nlisten = '127.0.0.1:0'\n[run]\napproval_mode = 'allow'"

func awaitOnline(b *testing.B, h *pt.Home, count int) {
	pt.Eventually(b, "the nodes", func() bool {
		return len(slices.DeleteFunc(pt.List[v1.Node](h, "node", "list"), func(n *v1.Node) bool { return n.State != v1.NodeState_NODE_STATE_ONLINE })) == count
	})
}

func BenchmarkCommandOnANodeWithin3msOfLocal(b *testing.B) {
	const steps = 50
	h, _ := pt.WithModel(b, func(r modeltest.Request) modeltest.Turn {
		if r.Step > 0 && !strings.HasPrefix(r.Results[r.Step-1].Text, fmt.Sprint(r.Step-1)) {
			b.Errorf("step %d gave %q", r.Step-1, r.Results[r.Step-1].Text)
		}
		if r.Step == steps {
			return pt.Say("done")
		}
		return pt.Call("shell", "command", fmt.Sprint("echo ", r.Step), "node", strings.TrimPrefix(r.LastUserText, "on:"))
	})
	h.Configure(nodesOn)
	pairing, box := pt.Get[v1.PairNodeResponse](h, "node", "pair", "--name", "box"), pt.New(b)
	box.OK("node", "join", pairing.Address, pairing.Code)
	box.Start("node", "run", "--root", ".")
	awaitOnline(b, h, 1)
	measure(b, func() time.Duration {
		return (timed(func() { h.OK("agent", "run", "on:box") }) - timed(func() { h.OK("agent", "run", "on:") })) / steps
	})
}

// residentMiB returns a process's resident memory, on Linux.
func residentMiB(b *testing.B, pid int) float64 {
	var size, resident int
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	if _, _ = fmt.Sscan(string(data), &size, &resident); err != nil {
		b.Skip("needs /proc")
	}
	return float64(resident*os.Getpagesize()) / (1 << 20)
}

// The nodes are the real executor, but all in this process.
func Benchmark200NodesAdd50MiB(b *testing.B) {
	for b.Loop() {
		h := pt.New(b)
		h.Configure(nodesOn)
		registry := h.Client().Nodes()
		before := residentMiB(b, h.PID())
		ctx, stop := context.WithCancel(b.Context())
		for i := range 200 {
			c := executor.Config{Home: home.At(b.TempDir()), Log: slog.New(slog.DiscardHandler)}
			pairing, err := registry.PairNode(ctx, &v1.PairNodeRequest{Name: fmt.Sprint("n", i)})
			if err == nil {
				_, err = executor.Join(ctx, c.Home, pairing.Address, pairing.Code, "")
			}
			if err == nil {
				c.Identity, err = executor.Load(c.Home)
			}
			if err != nil {
				b.Fatal(err)
			}
			go func() { _ = executor.Run(ctx, c) }()
		}
		awaitOnline(b, h, 200)
		b.ReportMetric(residentMiB(b, h.PID())-before, "added-MiB")
		stop()
	}
	b.ReportMetric(0, "ns/op")
}

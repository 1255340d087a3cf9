package workspace

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/palyra/palyra/pkg/safety/sandbox"
)

// timed runs a command in the sandbox, in a turn of its own, and returns how long the agent waits for it.
func (w *world) timed(line string, supervised bool) time.Duration {
	w.turn()
	w.tidy()
	w.sh("sync")
	var out strings.Builder
	command := sandbox.Command{Line: line, Roots: []string{w.root}, Path: os.Getenv("PATH")}
	began := time.Now()
	var t *Tracking
	if supervised {
		var err error
		t, err = w.Track(w.Context(), Call{Session: w.session, Roots: command.Roots})
		must(w, err)
		command.Keeper = t
	}
	exit, err := w.box.Run(w.Context(), command, &out)
	warning, finishErr := t.Finish(w.Context())
	if err != nil || finishErr != nil || exit.Code != 0 || warning != "" {
		w.Fatalf("%s: exit %d, %v, %v, %q: %s", line, exit.Code, err, finishErr, warning, &out)
	}
	return time.Since(began)
}

const (
	makeTree = `mkdir tree; for d in {1..100}; do mkdir tree/$d; for f in {1..100}; do echo "file $d/$f" >tree/$d/$f; done; done; tar cf tree.tar tree`
	// 200 packages of 20 files, as archives beside the project.
	makeProject = `mkdir packs package; echo '{"name":"app","version":"1.0.0"}' >package.json
		for p in {1..200}; do
			echo "{\"name\":\"p$p\",\"version\":\"1.0.0\"}" >package/package.json
			for f in {1..20}; do echo "module.exports = $p.$f" >package/$f.js; done
			tar czf packs/p$p.tgz package
		done
		npm install --offline --no-audit --cache ../npm ./packs/*.tgz`
)

// Against the same sandbox with no supervisor, the targets are 1.2 times for a build and
// an install, 1.5 for unpacking and 2 for deleting.
func BenchmarkSupervision(b *testing.B) {
	for _, work := range []struct{ name, needs, setUp, reset, line string }{
		{"go build", "go", `printf 'module m\ngo 1.26\n' >go.mod; echo 'package main; import "fmt"; func main() { fmt.Println() }' >main.go`, "rm -f m", "go build -a"},
		{"npm ci", "npm", makeProject, "rm -rf node_modules", "npm ci --offline --no-audit"},
		{"unpack 10,000 files", "tar", makeTree, "rm -rf tree", "tar xf tree.tar"},
		{"delete 10,000 files", "tar", makeTree, "tar xf tree.tar", "rm -rf tree"},
	} {
		b.Run(work.name, func(b *testing.B) {
			if _, err := exec.LookPath(work.needs); err != nil {
				b.Skip("needs " + work.needs)
			}
			w := newWorld(b, full, work.setUp)
			w.sh(work.reset)
			w.timed(work.line, false) // warms the caches
			took := map[bool]time.Duration{}
			for b.Loop() {
				for _, supervised := range []bool{false, true, true, false} {
					w.sh(work.reset)
					took[supervised] += w.timed(work.line, supervised)
				}
			}
			b.ReportMetric(float64(took[true].Nanoseconds())/float64(2*b.N), "ns/op")
			b.ReportMetric(float64(took[true])/float64(took[false]), "times-unsupervised")
		})
	}
}

func BenchmarkFirstSmallWriteToAGibibyte(b *testing.B) {
	w := newWorld(b, full, "head -c 1G /dev/urandom >big")
	var took time.Duration
	for b.Loop() {
		took += w.timed("echo more >>big", true)
		w.tidy()
	}
	b.ReportMetric(float64(took.Nanoseconds())/float64(b.N), "ns/op")
}

//go:build linux

// Race runs Palyra and its peers against one scripted model, and prints the
// table for docs/performance.md. `task bench:peers` installs the peers, and
// gives this program network and PID namespaces of its own.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"regexp"
	"slices"

	"github.com/palyra/palyra/pkg/model/modeltest"
)

type options struct {
	palyra         string
	rounds         int
	agents, events *regexp.Regexp
}

func main() {
	o := options{agents: regexp.MustCompile(""), events: regexp.MustCompile("")}
	flag.StringVar(&o.palyra, "palyra", "palyra", "the `binary` to race")
	flag.IntVar(&o.rounds, "rounds", 3, "how many runs each median is of; short runs get more")
	flag.TextVar(o.agents, "agents", o.agents, "race only the agents that match this `regexp`")
	flag.TextVar(o.events, "events", o.events, "only those of warm, cold, step, write, deltas and memory that match this `regexp`")
	flag.Parse()
	log.SetFlags(0)
	if err := race(o); err != nil {
		log.Fatal("race: ", err)
	}
}

func race(o options) error {
	if err := checkAlone(); err != nil {
		return err
	}
	root, err := os.MkdirTemp("", "race-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)
	r := &referee{}
	server := modeltest.StartLenient(r.script)
	defer server.Close()
	var results table
	for _, a := range agents(o.palyra, server.URL+"/v1") {
		if !o.agents.MatchString(a.name) {
			continue
		}
		l, err := newLane(a, root)
		if err == nil {
			err = errors.Join(compete(r, l, o, &results), l.rest())
		}
		if err != nil {
			return fmt.Errorf("%s: %w", a.name, err)
		}
	}
	fmt.Print(results.markdown())
	return nil
}

// checkAlone makes sure that no agent can call out, and that the only processes
// to be weighed are the agent's.
func checkAlone() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	outward := func(i net.Interface) bool { return i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 }
	if os.Getppid() != 1 || slices.ContainsFunc(interfaces, outward) {
		return errors.New("this needs a PID namespace, and a network of loopback alone: use `task bench:peers`")
	}
	return nil
}

// compete takes one agent through the events, after a run that is not counted,
// in which it sets up its home.
func compete(r *referee, l *lane, o options, results *table) error {
	if _, err := r.run(l, hello()); err != nil {
		return err
	}
	for _, e := range events() {
		if !o.events.MatchString(e.name) {
			continue
		}
		samples := make([][]float64, len(e.rows))
		for range max(o.rounds, 1) * e.weight {
			figures, err := e.measure(r, l)
			if err != nil {
				return fmt.Errorf("%s: %w", e.name, err)
			}
			for i, figure := range figures {
				samples[i] = append(samples[i], figure)
			}
		}
		for i, row := range e.rows {
			slices.Sort(samples[i])
			log.Printf("%s: %s: %.1f", l.name, row.name, samples[i])
			results.add(row, l.name, samples[i][len(samples[i])/2])
		}
	}
	return nil
}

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
	flag.TextVar(o.events, "events", o.events, "only those of warm, cold, step, write, large, deltas and memory that match this `regexp`")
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
	var lanes []*lane
	for _, a := range agents(o.palyra, server.URL+"/v1") {
		if !o.agents.MatchString(a.name) {
			continue
		}
		l, err := newLane(a, root)
		if err == nil {
			_, err = r.run(l, hello()) // not counted: the agent sets up its home
		}
		if err != nil {
			return fmt.Errorf("%s: %w", a.name, err)
		}
		lanes = append(lanes, l)
	}
	var results table
	for _, e := range events() {
		if o.events.MatchString(e.name) && err == nil {
			err = hold(e, r, lanes, max(o.rounds, 1)*e.weight, &results)
		}
	}
	fmt.Print(results.markdown())
	return errors.Join(err, restAll(lanes))
}

func restAll(lanes []*lane) (err error) {
	for _, l := range lanes {
		err = errors.Join(err, l.rest())
	}
	return err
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

// hold has the agents take turns at an event, so that a slow minute of the
// machine falls on all of them, and adds their medians to the results.
func hold(e event, r *referee, lanes []*lane, rounds int, results *table) error {
	type cell struct {
		lane *lane
		row  row
	}
	samples := map[cell][]float64{}
	for range rounds {
		for _, l := range lanes {
			if e.cold {
				if err := restAll(lanes); err != nil {
					return err
				}
			}
			figures, err := e.measure(r, l)
			if err != nil {
				return fmt.Errorf("%s: %s: %w", l.name, e.name, err)
			}
			for i, row := range e.rows {
				samples[cell{l, row}] = append(samples[cell{l, row}], figures[i])
			}
		}
	}
	for _, row := range e.rows {
		for _, l := range lanes {
			sorted := slices.Sorted(slices.Values(samples[cell{l, row}]))
			log.Printf("%s: %s: from %.1f to %.1f", l.name, row.name, sorted[0], sorted[len(sorted)-1])
			results.add(row, l.name, sorted[len(sorted)/2])
		}
	}
	return nil
}

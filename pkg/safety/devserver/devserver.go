// Package devserver offers the ports that sandboxed jobs listen on to the user, and to the agent's browser.
package devserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/egress"
)

const (
	// settle lets a program that only tries whether a port is free close it again.
	settle = 50 * time.Millisecond
	// recheck is how soon a port is given up after its server has closed it.
	recheck = 2 * time.Second
	// maxVisitors is how many connections an offered port serves at once. More wait.
	maxVisitors = 256
	// firstOpenPort is the lowest port that needs no root.
	firstOpenPort = 1024
)

// Servers are the commands that listen on a port. It is safe for concurrent use.
type Servers struct {
	// Reserved reports the ports that no job may have on the user's loopback.
	Reserved func(port uint16) bool

	mu   sync.Mutex // guards the rest, and each job's offers
	jobs []*Job     // newest first
	// pages is nil until a browser needs it.
	pages *pageProxy
}

// A Job is a command that listens.
type Job struct {
	Session  ids.ID
	Loopback effect.Loopback
	// Dial connects to another host, by the job's rules.
	Dial func(destination string) (net.Conn, error)
	// Announce is told the user's address for a port, once.
	Announce func(port uint16, url string)
	// Lasts is closed once the command is a job. Until then its ports are its own business.
	Lasts <-chan struct{}
	// Listens gets a value when the command has begun to listen on another port.
	Listens <-chan struct{}

	offers map[uint16]*offer
}

// An offer is a job's port on the user's loopback.
type offer struct {
	port      uint16
	listeners []net.Listener // none if the job is on that loopback itself
}

// Add offers a job's ports until ctx ends.
func (s *Servers) Add(ctx context.Context, j *Job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	j.offers = map[uint16]*offer{}
	s.jobs = slices.Insert(s.jobs, 0, j)
	go s.follow(ctx, j)
}

func (s *Servers) follow(ctx context.Context, j *Job) {
	defer s.remove(j)
	select {
	case <-j.Lasts:
	case <-ctx.Done():
	}
	announced := map[uint16]uint16{}
	for ctx.Err() == nil {
		time.Sleep(settle)
		ports := j.Loopback.Ports()
		ports = ports[:min(len(ports), MaxPorts)]
		for i, offered := range s.offerOnly(ctx, j, ports) {
			if offered != 0 && announced[ports[i]] != offered {
				announced[ports[i]] = offered
				j.Announce(ports[i], fmt.Sprintf("http://localhost:%d", offered))
			}
		}
		select {
		case <-j.Listens:
		case <-time.After(recheck):
		case <-ctx.Done():
		}
	}
}

func (s *Servers) remove(j *Job) {
	s.offerOnly(context.Background(), j, nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jobs = slices.DeleteFunc(s.jobs, func(other *Job) bool { return other == j })
}

// offerOnly makes these ports a job's offers. It returns the user's port for each, or zero if there is none.
func (s *Servers) offerOnly(ctx context.Context, j *Job, ports []uint16) []uint16 {
	s.mu.Lock()
	defer s.mu.Unlock()
	for port, o := range j.offers {
		if !slices.Contains(ports, port) {
			o.close()
			delete(j.offers, port)
		}
	}
	offered := make([]uint16, len(ports))
	for i, port := range ports {
		if j.offers[port] == nil {
			j.offers[port] = s.offer(ctx, j.Loopback, port)
		}
		offered[i] = j.offers[port].port
	}
	return offered
}

// offer opens the same port on the user's loopback if that is free, and else any.
func (s *Servers) offer(ctx context.Context, inside effect.Loopback, port uint16) *offer {
	if inside.Shared() {
		return &offer{port: port}
	}
	var o *offer
	if port >= firstOpenPort && !s.Reserved(port) {
		o = listen(port)
	}
	for tries := 0; o == nil && tries < 3; tries++ {
		o = listen(0)
	}
	if o == nil {
		return new(offer)
	}
	for _, l := range o.listeners {
		go relay(ctx, l, inside, port)
	}
	return o
}

// listen takes a port in both families, since "localhost" may mean either. It returns nil if one is in use.
func listen(port uint16) *offer {
	v4, err := net.Listen("tcp4", "127.0.0.1:"+strconv.Itoa(int(port)))
	if err != nil {
		return nil
	}
	o := &offer{port: v4.Addr().(*net.TCPAddr).AddrPort().Port(), listeners: []net.Listener{v4}}
	v6, err := net.Listen("tcp6", "[::1]:"+strconv.Itoa(int(o.port)))
	if errors.Is(err, syscall.EADDRINUSE) {
		o.close()
		return nil
	}
	if err == nil { // else the machine has no IPv6
		o.listeners = append(o.listeners, v6)
	}
	return o
}

func (o *offer) close() {
	for _, l := range o.listeners {
		l.Close()
	}
}

func relay(ctx context.Context, l net.Listener, inside effect.Loopback, port uint16) {
	visitors := make(chan struct{}, maxVisitors)
	for {
		near, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(settle) // out of descriptors, for now
			continue
		}
		visitors <- struct{}{}
		go func() {
			defer func() { <-visitors }()
			far, err := inside.Dial(port)
			if err != nil {
				near.Close()
				return
			}
			egress.Join(ctx, near, far)
		}()
	}
}

// Relays reports whether a port of the user's loopback only leads to some job's sandbox.
func (s *Servers) Relays(port uint16) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.jobs, func(j *Job) bool { return !j.Loopback.Shared() && j.behind(port) != 0 })
}

// behind returns the job's port that is offered as this one, or zero. The caller holds Servers.mu.
func (j *Job) behind(offered uint16) uint16 {
	for port, o := range j.offers {
		if o.port == offered {
			return port
		}
	}
	return 0
}

// find returns the session's job that serves a destination, by its own port or by the user's, and the job's port.
func (s *Servers) find(session ids.ID, destination string) (*Job, uint16) {
	port, loopback := egress.LoopbackPort(destination)
	if !loopback {
		return nil, 0
	}
	for _, j := range s.of(session) {
		if slices.Contains(j.Loopback.Ports(), port) {
			return j, port
		}
		s.mu.Lock()
		own := j.behind(port)
		s.mu.Unlock()
		if own != 0 {
			return j, own
		}
	}
	return nil, 0
}

func (s *Servers) of(session ids.ID) []*Job {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.jobs), func(j *Job) bool { return j.Session != session })
}

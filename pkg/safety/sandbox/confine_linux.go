package sandbox

import (
	"fmt"
	"os"
	"reflect"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	// maxViews is how many plans the helper keeps ready.
	maxViews = 16
	// maxNetworks is how many workspaces keep their loopback without a view, for
	// the sake of a background job that listens on it.
	maxNetworks = 256
)

// confiner confines the helper's threads. What is slow to make, it makes once
// for a plan and keeps as descriptors.
type confiner struct {
	abi int

	mu sync.Mutex // guards the rest, and is held until a thread has entered its view
	// views has the most recently used last.
	views []*view
	// networks holds each workspace's network and IPC namespaces.
	networks map[string][]*os.File
}

// view is a plan, ready to enter.
type view struct {
	plan    *plan
	mounts  *os.File // nil without namespaces
	ruleset *os.File
}

func (c *confiner) setUp(namespaces bool) error {
	// A thread of the helper is briefly in each command's domain. Being
	// non-dumpable keeps the command from reading or steering it.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return err
	}
	c.abi, _ = probeConfinement() // unconfined commands need none, and confined ones fail without
	c.networks = map[string][]*os.File{}
	if !namespaces {
		return nil
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return fmt.Errorf("mount in a user namespace: %w", err)
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	return onThread(func() error { // a trial, so that the level is known before a command needs it
		network, err := newNetwork()
		closeAll(network)
		if err != nil {
			return err
		}
		mounts, err := buildMounts(&plan{})
		mounts.Close()
		return err
	})
}

// confine calls spawn on a thread that is confined by p.
func (c *confiner) confine(p *plan, argv []string, spawn func(argv []string, listener int) error) error {
	return onThread(func() error {
		if err := c.enter(p); err != nil {
			return err
		}
		if err := dropCapabilities(p.Level); err != nil {
			return fmt.Errorf("drop capabilities: %w", err)
		}
		listener, err := installFilter(p, c.abi)
		if err != nil {
			return fmt.Errorf("install the seccomp filter: %w", err)
		}
		return spawn(argv, listener)
	})
}

// enter moves this thread into the plan's namespaces and a new Landlock domain.
func (c *confiner) enter(p *plan) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	v, err := c.view(p)
	if err != nil {
		return err
	}
	if p.Level == Full {
		if err := unix.Unshare(unix.CLONE_FS); err != nil {
			return os.NewSyscallError("unshare", err)
		}
		for _, ns := range append([]*os.File{v.mounts}, c.networks[p.Place]...) {
			if err := unix.Setns(int(ns.Fd()), 0); err != nil {
				return os.NewSyscallError("setns", err)
			}
		}
	}
	return restrict(v.ruleset)
}

func (c *confiner) view(p *plan) (*view, error) {
	if i := slices.IndexFunc(c.views, func(v *view) bool { return reflect.DeepEqual(v.plan, p) }); i >= 0 {
		v := c.views[i]
		c.views = append(slices.Delete(c.views, i, i+1), v)
		return v, nil
	}
	v := &view{plan: p}
	if err := onThread(func() error { return c.build(v) }); err != nil {
		closeAll([]*os.File{v.mounts, v.ruleset})
		return nil, err
	}
	if c.views = append(c.views, v); len(c.views) > maxViews {
		closeAll([]*os.File{c.views[0].mounts, c.views[0].ruleset})
		c.views = slices.Delete(c.views, 0, 1)
		c.trimNetworks()
	}
	return v, nil
}

func (c *confiner) trimNetworks() {
	for place, files := range c.networks {
		if len(c.networks) > maxNetworks && !slices.ContainsFunc(c.views, func(v *view) bool { return v.plan.Place == place }) {
			closeAll(files)
			delete(c.networks, place)
		}
	}
}

func (c *confiner) build(v *view) (err error) {
	if p := v.plan; p.Level == Full {
		if c.networks[p.Place] == nil {
			if c.networks[p.Place], err = newNetwork(); err != nil {
				return err
			}
		}
		if v.mounts, err = buildMounts(p); err != nil {
			return err
		}
	}
	v.ruleset, err = buildRuleset(v.plan, c.abi)
	return err
}

// newNetwork moves this thread into new network and IPC namespaces, with the
// loopback up, and returns them.
func newNetwork() ([]*os.File, error) {
	if err := unix.Unshare(unix.CLONE_NEWNET | unix.CLONE_NEWIPC); err != nil {
		return nil, fmt.Errorf("make a network namespace: %w", err)
	}
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	defer unix.Close(fd)
	lo, _ := unix.NewIfreq("lo")
	lo.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	if err := unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, lo); err != nil {
		return nil, fmt.Errorf("bring up the loopback: %w", err)
	}
	var files []*os.File
	for _, kind := range []string{"net", "ipc"} {
		f, err := os.Open("/proc/thread-self/ns/" + kind)
		if err != nil {
			closeAll(files)
			return nil, err
		}
		files = append(files, f)
	}
	return files, nil
}

// dropCapabilities leaves root only its way past file modes, which it needs in
// a workspace that another user owns. no_new_privs keeps exec from adding any.
func dropCapabilities(level Level) error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var now, kept [2]unix.CapUserData
	if err := unix.Capget(&header, &now[0]); err != nil {
		return err
	}
	keep := uint32(1 << unix.CAP_DAC_OVERRIDE)
	if level == Full { // all else is read-only there
		keep |= 1<<unix.CAP_FOWNER | 1<<unix.CAP_CHOWN
	}
	kept[0].Permitted = now[0].Permitted & keep
	kept[0].Effective = kept[0].Permitted
	return unix.Capset(&header, &kept[0])
}

// onThread runs f on a thread that ends with it, so that nothing else inherits
// what f does to the thread.
func onThread(f func() error) error {
	result := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			result <- f()
			return
		}
		// The main thread cannot end. Holding it sends f to another.
		defer runtime.UnlockOSThread()
		result <- onThread(f)
	}()
	return <-result
}

func closeAll(files []*os.File) {
	for _, f := range files {
		f.Close()
	}
}

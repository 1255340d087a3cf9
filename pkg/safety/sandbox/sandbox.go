// Package sandbox runs shell commands, confined or not, and owns every process
// that they start.
//
// The daemon never confines itself, and starting its binary for each command
// would be too slow. So a helper, this same binary, stays ready. For each
// command it confines one fresh thread, starts the shell from it and lets the
// thread end, which gives the command a Landlock domain of its own. The helper
// adopts orphans, and ends them all when the daemon's end of its socket closes.
//
// On Linux the daemon supervises a confined command: each system call that would
// change a file waits until what it changes has been kept for undo.
//
// Programs that use the package call RunHelper first.
package sandbox

import (
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/store/config"
)

// Level is how strongly commands are confined.
type Level int

// The levels, weakest first. docs/sandbox.md lists what each promises.
const (
	None  Level = iota
	Basic       // Landlock and seccomp, or Seatbelt
	Full        // Landlock and seccomp inside namespaces
)

func (l Level) String() string { return [...]string{"none", "basic", "full"}[l] }

// Status is the confinement that commands get.
type Status struct {
	Level Level
	// Reason says why the level is not Full.
	Reason string
	// Unsupervised says why nothing tells of the changes that a confined command is about to make, if so.
	Unsupervised string
	// Offline says why confined commands cannot be given a network, if so.
	Offline string
	// Gaps are the promises that do not hold here, as sentences for users.
	Gaps []string
}

// Config sets up a Sandbox.
type Config struct {
	// Settings returns the current [sandbox] section. Nil means the defaults.
	Settings func() config.Sandbox
	// Dir holds a temp folder and build caches for each workspace.
	Dir string
	// Protected are Palyra's own folders, which no confined command may touch.
	Protected []string
	// Home is the user's home folder. Empty means this process's.
	Home string
	// CopyOf returns the copy that a workspace lies in. Nil knows of none.
	CopyOf func(root string) Copy
	// Log may be nil.
	Log *slog.Logger
}

// Sandbox runs commands. It is safe for concurrent use.
type Sandbox struct {
	cfg Config
	// landlock and namespaces are what the system offers, found on first use.
	landlock   func() (abi int, err error)
	namespaces func() error
	// supervision says, for each level, why its commands cannot be supervised.
	supervision map[Level]func() error
	// secrets lists the system's and the home folder's credential paths.
	secrets func() []string
	prune   sync.Once
	quota   *quota

	plain, namespaced launcher

	mu     sync.Mutex // guards places
	places map[string]*place
}

// New returns a Sandbox. It starts nothing.
func New(cfg Config) *Sandbox {
	if cfg.Settings == nil {
		cfg.Settings = func() config.Sandbox { return config.Sandbox{} }
	}
	if cfg.Log == nil {
		cfg.Log = slog.New(slog.DiscardHandler)
	}
	if cfg.CopyOf == nil {
		cfg.CopyOf = func(string) Copy { return Copy{} }
	}
	if cfg.Home == "" {
		cfg.Home, _ = os.UserHomeDir() // with no home, there is nothing of it to open or shut
	}
	s := &Sandbox{cfg: cfg, places: map[string]*place{}, quota: newQuota()}
	s.namespaced.namespaces = true
	s.landlock = sync.OnceValues(probeConfinement)
	s.namespaces = sync.OnceValue(func() error { return probeNamespaces(&s.namespaced) })
	s.supervision = map[Level]func() error{
		Basic: sync.OnceValue(func() error { return probeSupervision(Basic, &s.plain) }),
		Full:  sync.OnceValue(func() error { return probeSupervision(Full, &s.namespaced) }),
	}
	s.secrets = sync.OnceValue(func() []string { return append(homeSecrets(cfg.Home), systemSecrets()...) })
	return s
}

// Close ends every command and helper, and waits for them.
func (s *Sandbox) Close() {
	s.plain.close()
	s.namespaced.close()
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, p := range s.places {
		p.close()
		delete(s.places, key)
	}
}

// Status says how commands in a workspace are confined; with no roots it
// describes the machine. The first call tries the system out, and later ones
// cost a few lstat calls.
func (s *Sandbox) Status(roots []string) Status {
	settings := s.cfg.Settings()
	if isOff(settings.Enabled) {
		return unconfined("sandbox.enabled is false in config.toml")
	}
	abi, err := s.landlock()
	if err != nil {
		return unconfined(err.Error())
	}
	st := Status{Level: Full}
	if isOff(settings.Namespaces) {
		st = Status{Level: Basic, Reason: "sandbox.namespaces is false in config.toml"}
	} else if err := s.namespaces(); err != nil {
		st = Status{Level: Basic, Reason: "namespaces are not available: " + err.Error()}
	}
	if why := s.unmaskable(slices.Concat(roots, s.expand(settings.Write)), st.Level); why != "" {
		return unconfined(why)
	}
	if err := s.supervision[st.Level](); err != nil {
		st.Unsupervised = err.Error()
		st.Offline = "nothing supervises them"
	} else if err := mayServeSockets(st.Level, abi); err != nil {
		st.Offline = err.Error()
	}
	st.Gaps = gaps(st, abi)
	return st
}

func probeSupervision(level Level, l *launcher) error {
	if err := mayReadCommands(level); err != nil {
		return err
	}
	return l.probeListener()
}

// unmaskable says why the writable folders cannot be confined at this level, if so.
func (s *Sandbox) unmaskable(writable []string, level Level) string {
	if len(writable) == 0 {
		return ""
	}
	own := s.own()
	for _, dir := range writable {
		if dir == "/" || disk.Within("/proc", dir) || disk.Within("/sys", dir) || disk.Within("/dev", dir) && !disk.Within("/dev/shm", dir) {
			return fmt.Sprintf("%s holds the system itself: work in a project's folder", dir)
		}
		for _, path := range own {
			if disk.Within(dir, path) && (level != Full || path == dir || !exists(path)) {
				return fmt.Sprintf("%s contains Palyra's own folder %s, which cannot be masked here", dir, path)
			}
		}
		for _, path := range s.secrets() {
			if disk.Within(dir, path) && (level != Full || path == dir) && exists(path) {
				return fmt.Sprintf("%s contains the credentials in %s, which cannot be masked here", dir, path)
			}
		}
	}
	return ""
}

// own returns Palyra's folders, with symlinks resolved.
func (s *Sandbox) own() []string {
	var own []string
	for _, path := range s.cfg.Protected {
		own = append(own, disk.Resolve(path))
	}
	return own
}

func unconfined(reason string) Status {
	return Status{Level: None, Reason: reason, Gaps: []string{"Commands run with all of your rights."}}
}

func isOff(setting *bool) bool { return setting != nil && !*setting }

//go:build !linux

package workspace

// There is no watcher on this system, so every look at a tree is a scan.
type watcher struct{}

func newWatcher(string) *watcher { return nil }

func (*watcher) add(*node, string) bool                   { return false }
func (*watcher) remove(*node)                             {}
func (*watcher) drain() (map[*node]map[string]bool, bool) { return nil, false }
func (*watcher) close()                                   {}

//go:build !linux

package sandbox

// watcher notices nothing here, so the index scans again when it is old.
type watcher struct{}

func newWatcher() *watcher                     { return nil }
func (*watcher) close()                        {}
func (*watcher) overflowed() bool              { return false }
func (*watcher) add(string)                    {}
func (*watcher) addOpens(string)               {}
func (*watcher) drain(func(string, bool)) bool { return false }

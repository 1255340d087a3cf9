package sandbox

import (
	"os"

	"github.com/palyra/palyra/pkg/safety/sensitive"
)

// Secrets tells learn the secrets in a workspace's credential files, tracked by git or not, that it has not
// told of before. It returns only once another caller's have been told too. path is the caller's PATH.
func (s *Sandbox) Secrets(roots []string, path string, learn func(name, value string)) {
	if len(roots) == 0 {
		return
	}
	p := s.place(roots)
	defer s.leave(p)
	p.mu.Lock()
	defer p.mu.Unlock()
	s.refreshIndex(p, path)
	for file, told := range p.index.valued {
		info, err := os.Stat(file) // through a symlink too, as a program would load it
		if err != nil {
			delete(p.index.valued, file)
			continue
		}
		if stampOf(info) == told {
			continue
		}
		p.index.valued[file] = stampOf(info)
		for _, v := range sensitive.Values(file) {
			learn(v.Name, v.Text)
		}
	}
}

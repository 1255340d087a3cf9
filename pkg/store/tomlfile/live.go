package tomlfile

import (
	"os"
	"sync"
)

// Live is a file's content, read again whenever the file has changed. After a
// bad edit it keeps the last good content. It is safe for concurrent use.
type Live[T any] struct {
	path  string
	check func(*T) []Problem

	mu    sync.Mutex // guards the rest
	seen  os.FileInfo
	value *T
	err   error
}

// Open reads the file at path, which must be good or missing.
func Open[T any](path string, check func(*T) []Problem) (*Live[T], error) {
	l := &Live[T]{path: path, check: check}
	l.seen, _ = os.Stat(path)
	l.load()
	return l, l.err
}

// Get returns the last good content, which the caller must not change.
func (l *Live[T]) Get() *T {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refresh()
	return l.value
}

// Err returns what is wrong with the file as it is now.
func (l *Live[T]) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refresh()
	return l.err
}

// Edit changes the file, unless edit fails or the result would be bad.
func (l *Live[T]) Edit(edit func(*Document) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	d, err := Read[T](l.path)
	if err != nil {
		return err
	}
	if err := edit(d); err != nil {
		return err
	}
	if _, err := Decode(d, l.check); err != nil {
		return err
	}
	if err := d.Write(); err != nil {
		return err
	}
	l.load()
	return nil
}

func (l *Live[T]) refresh() {
	now, _ := os.Stat(l.path)
	if now == nil && l.seen == nil {
		return
	}
	if now != nil && l.seen != nil && os.SameFile(now, l.seen) && now.Size() == l.seen.Size() && now.ModTime().Equal(l.seen.ModTime()) {
		return
	}
	l.seen = now
	l.load()
}

func (l *Live[T]) load() {
	var d *Document
	if d, l.err = Read[T](l.path); l.err != nil {
		return
	}
	var value *T
	if value, l.err = Decode(d, l.check); l.err == nil {
		l.value = value
	}
}

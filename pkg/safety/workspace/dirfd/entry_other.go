//go:build !linux && !darwin

package dirfd

import (
	"errors"
	"io/fs"
	"os"
)

// On this system no Entry can be opened, so its methods are never reached.

var errUnsupported = errors.New("checkpoints need Linux or macOS")

func At(string) (Entry, error)        { return Entry{}, errUnsupported }
func Stat(string) (Info, error)       { return Info{}, errUnsupported }
func FreeSpace(string) (int64, error) { return 0, errUnsupported }
func Clone(*os.File, string) error    { return errUnsupported }
func SyncDisk(string) error           { return errUnsupported }

func (Entry) Close()                      {}
func (Entry) Stat() (Info, error)         { return Info{}, errUnsupported }
func (Entry) Chmod(fs.FileMode) error     { return errUnsupported }
func (Entry) Chown(_, _ uint32) error     { return errUnsupported }
func (Entry) Open(int) (*os.File, error)  { return nil, errUnsupported }
func (Entry) Names() ([]string, error)    { return nil, errUnsupported }
func (Entry) Readlink() (string, error)   { return "", errUnsupported }
func (Entry) Symlink(string) error        { return errUnsupported }
func (Entry) Mkdir(fs.FileMode) error     { return errUnsupported }
func (Entry) Mkfifo() error               { return errUnsupported }
func (Entry) Remove(bool) error           { return errUnsupported }
func (Entry) Replace(Entry) error         { return errUnsupported }
func (Entry) Move(Entry) error            { return errUnsupported }
func (Entry) LinkTo(string) error         { return errUnsupported }
func (Entry) LinkFrom(Entry) error        { return errUnsupported }
func (Entry) Writers() (some, known bool) { return false, false }

//go:build linux || darwin

package rootfs

import (
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// ReadAttrs returns the extended attributes of what is at path, and follows no symlink at its end.
func ReadAttrs(path string) Attrs {
	return readAttrs(
		func(buf []byte) (int, error) { return unix.Llistxattr(path, buf) },
		func(name string, buf []byte) (int, error) { return unix.Lgetxattr(path, name, buf) })
}

func attrsOf(f *os.File) Attrs {
	fd := int(f.Fd())
	return readAttrs(
		func(buf []byte) (int, error) { return unix.Flistxattr(fd, buf) },
		func(name string, buf []byte) (int, error) { return unix.Fgetxattr(fd, name, buf) })
}

func readAttrs(list func([]byte) (int, error), get func(string, []byte) (int, error)) (attrs Attrs) {
	names, _ := sized(list)
	for name := range strings.SplitSeq(names, "\x00") {
		if name == "" || systemAttr(name) {
			continue
		}
		value, ok := sized(func(buf []byte) (int, error) { return get(name, buf) })
		if !ok {
			continue
		}
		if attrs == nil {
			attrs = Attrs{}
		}
		attrs[name] = []byte(value)
	}
	return attrs
}

// systemAttr reports the attributes that the system gives each file by itself.
func systemAttr(name string) bool {
	return name == "security.selinux" || name == "security.ima" || name == "security.evm" || name == "com.apple.provenance"
}

// sized asks a call for the size of its answer, and then for the answer.
func sized(call func([]byte) (int, error)) (string, bool) {
	size, err := call(nil)
	if err != nil || size == 0 {
		return "", err == nil
	}
	buf := make([]byte, size)
	size, err = call(buf)
	return string(buf[:max(size, 0)]), err == nil
}

// SetAttrs gives f exactly these extended attributes. Set its mode afterwards, as an ACL changes that.
func SetAttrs(f *os.File, want Attrs) (err error) {
	fd := int(f.Fd())
	have := attrsOf(f)
	for name := range have {
		if _, wanted := want[name]; !wanted {
			err = errors.Join(err, unix.Fremovexattr(fd, name))
		}
	}
	for name, value := range want {
		if old, there := have[name]; !there || string(old) != string(value) {
			err = errors.Join(err, unix.Fsetxattr(fd, name, value, 0))
		}
	}
	return err
}

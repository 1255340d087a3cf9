package workspace

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/palyra/palyra/pkg/base/rootfs"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/workspace/blob"
	"github.com/palyra/palyra/pkg/safety/workspace/dirfd"
)

// write gives a step's path its old content.
func (r *restorer) write(st *step, vacant bool) error {
	sameFile := !vacant && st.from.kind == regular && st.to.kind == regular && st.from.id == st.to.id
	switch {
	case sameFile && r.links.rewritten[st.to.id]:
		return nil // through another of its names
	case sameFile && st.from.linked:
		return r.overwrite(st)
	case st.relinks():
		if done, err := r.relink(st); done || err != nil {
			return err
		}
	case r.tight && !vacant && !st.foreign && st.from.kind == regular && st.to.kind == regular && !st.from.linked:
		return r.overwrite(st)
	}
	err := r.replace(st, st.to.sum, func(temp dirfd.Entry) error { return r.create(temp, st.to) })
	if err == nil && st.to.linked {
		r.links.restored[st.to.id] = st.item
	}
	return err
}

// replace makes something beside a step's path, and renames it there.
func (r *restorer) replace(st *step, sum blob.Sum, create func(temp dirfd.Entry) error) error {
	return r.change(st, st.item, effect.Remove, sum, func(e dirfd.Entry) error {
		temp := e.Beside(rootfs.TempPrefix + rand.Text())
		err := create(temp)
		if err == nil {
			err = temp.Replace(e)
		}
		if err != nil {
			_ = temp.Remove(false)
		}
		return err
	})
}

func (r *restorer) create(e dirfd.Entry, to state) (err error) {
	switch {
	case to.kind == pipe:
		err = e.Mkfifo()
	case to.kind == symlink:
		var target strings.Builder
		if err = r.s.blobs.Read(r.ctx, to.sum, &target); err == nil {
			err = e.Symlink(target.String())
		}
	case !r.tight || !r.takePlain(e, to):
		err = r.fill(e, os.O_CREATE|os.O_EXCL, to)
	}
	if err != nil {
		return err
	}
	return applyAttributes(e, to)
}

// takePlain moves back a file that a full disk kept from being encrypted, which needs no room.
func (r *restorer) takePlain(e dirfd.Entry, to state) bool {
	path := r.s.blobs.Plain(to.sum)
	uses := 0
	for _, st := range r.acting {
		if path != "" && st.to.sum == to.sum {
			uses++
		}
	}
	if uses != 1 {
		return false
	}
	plain, err := dirfd.At(path)
	if err != nil {
		return false
	}
	defer plain.Close()
	if e.LinkFrom(plain) != nil {
		return false
	}
	// The blob goes only once the file has its place, so that a crash loses neither.
	r.taken = append(r.taken, to.sum)
	return true
}

func (r *restorer) fill(e dirfd.Entry, flags int, to state) error {
	f, err := e.Open(os.O_WRONLY | flags)
	if err != nil {
		return err
	}
	err = r.s.blobs.Read(r.ctx, to.sum, f)
	if err == nil && len(r.acting) <= fewSteps {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

// overwrite restores a file in place, so that its other names get the content too.
func (r *restorer) overwrite(st *step) error {
	r.links.rewritten[st.to.id] = true
	r.links.restored[st.to.id] = st.item
	return r.change(st, st.item, effect.Write, st.to.sum, func(e dirfd.Entry) error {
		if err := r.fill(e, os.O_TRUNC, st.to); err != nil {
			return err
		}
		return applyAttributes(e, st.to)
	})
}

// relink makes a path a name of the file that it was a name of, if that can be found.
func (r *restorer) relink(st *step) (done bool, err error) {
	path, restored := r.links.find(st)
	if path == "" {
		return false, nil
	}
	now := look(path)
	shared := r.files[st.to.id]
	ownEdit := shared != nil && !restored && !r.links.rewritten[st.to.id]
	if ownEdit && !now.same(shared.last) && !now.same(st.to) {
		return false, nil // it holds both the session's edit and someone else's
	}
	other, err := dirfd.At(path)
	if err != nil {
		return false, nil
	}
	defer other.Close()
	rewrites := ownEdit && !now.same(st.to)
	if rewrites {
		// The new name will be the rollback's own, so undoing it takes a record of an old one.
		if name := r.links.search(st); name != "" {
			if err := r.change(st, r.find(name), effect.Write, blob.Sum{}, func(dirfd.Entry) error { return nil }); err != nil {
				return true, err
			}
		}
	}
	sum := st.to.sum
	if !restored && !now.sameStamp(st.to.stamp) {
		sum = blob.Sum{}
	}
	if r.replace(st, sum, func(temp dirfd.Entry) error { return temp.LinkFrom(other) }) != nil {
		return false, nil
	}
	r.links.restored[st.to.id] = st.item
	if rewrites {
		err = r.overwrite(st)
	}
	_ = os.Remove(r.s.staging.anchor(st.to.id))
	return true, err
}

// A linker finds the other names of files that had several.
type linker struct {
	staging *staging
	// restored holds an item for each old id that has come back, and rewritten the ids that were restored in place.
	restored  map[uint64]*item
	rewritten map[uint64]bool
	// found is the workspace's files with their ids, once it has been searched.
	found map[uint64]string
}

// find returns a path of the file that a step's item was a name of, or "". restored
// says that the rollback has put it there.
func (k *linker) find(st *step) (path string, restored bool) {
	id := st.to.id
	if it := k.restored[id]; it != nil {
		return it.path(), true
	}
	if look(k.staging.anchor(id)).id == id {
		return k.staging.anchor(id), false
	}
	return k.search(st), false
}

// search returns a name in the workspace of the file that a step's item was a name of, or "".
func (k *linker) search(st *step) string {
	if k.found == nil {
		k.found = map[uint64]string{}
		_ = filepath.WalkDir(st.root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				k.found[stateOf(dirfd.Stat(path)).id] = path
			}
			return nil
		})
	}
	if path := k.found[st.to.id]; path != "" && look(path).id == st.to.id {
		return path
	}
	return ""
}

// setAttributes restores the mode, owner and extended attributes of a step's path, if they differ.
func (r *restorer) setAttributes(st *step) error {
	path := st.path()
	now := look(path).withAttrs(path)
	if now.kind != st.to.kind {
		return errMoved
	}
	if now.mode == st.to.mode && now.sameAttributes(st.to) {
		return nil
	}
	r.links.rewritten[now.id] = now.linked
	return r.change(st, st.item, effect.Attributes, st.from.sum, func(e dirfd.Entry) error { return applyAttributes(e, st.to) })
}

func applyAttributes(e dirfd.Entry, to state) error {
	info, err := e.Stat()
	if err != nil {
		return err
	}
	if to.id != 0 && (info.UID != to.uid || info.GID != to.gid) {
		_ = e.Chown(to.uid, to.gid) // only root can give a file away
	}
	if to.kind == symlink {
		return nil
	}
	if to.hasAttrs && !to.attrs.Equal(rootfs.ReadAttrs(e.Path())) {
		if err := setAttrs(e, info.Mode, to.attrs); err != nil {
			return errors.Join(err, e.Chmod(to.mode))
		}
	}
	return e.Chmod(to.mode)
}

func setAttrs(e dirfd.Entry, mode fs.FileMode, attrs rootfs.Attrs) error {
	if err := e.Chmod(mode | 0o600); err != nil { // setting them takes the right to write
		return err
	}
	f, err := e.Open(os.O_RDONLY)
	if err != nil {
		return err
	}
	defer f.Close()
	return rootfs.SetAttrs(f, attrs)
}

package backup

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/palyra/palyra/pkg/base/fault"
)

func TestAFileThatAppearsDuringABackupIsNotReplaced(t *testing.T) {
	for disk, link := range map[string]func(from, to string) error{
		"with hard links": os.Link, "without": func(_, _ string) error { return errors.ErrUnsupported },
	} {
		dir := t.TempDir()
		archive, taken, free := filepath.Join(dir, "archive"), filepath.Join(dir, "taken"), filepath.Join(dir, "free")
		if err := errors.Join(os.WriteFile(archive, []byte("backup"), 0o600), os.WriteFile(taken, []byte("theirs"), 0o600)); err != nil {
			t.Fatal(err)
		}
		err := publish(archive, taken, link)
		if got, _ := os.ReadFile(taken); string(got) != "theirs" || !errors.Is(err, fault.ErrExists) {
			t.Errorf("%s: the taken name holds %q, with the error %v", disk, got, err)
		}
		err = publish(archive, free, link)
		if got, _ := os.ReadFile(free); string(got) != "backup" || err != nil {
			t.Errorf("%s: the free name holds %q, with the error %v", disk, got, err)
		}
	}
}

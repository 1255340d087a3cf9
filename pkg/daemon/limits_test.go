package daemon

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/palyra/palyra/pkg/config"
	"github.com/palyra/palyra/pkg/home"
	"github.com/palyra/palyra/pkg/redact"
)

func TestTheLogIsRotatedJustPastItsSize(t *testing.T) {
	d := &daemon{home: home.At(t.TempDir()), redactor: redact.New()}
	var err error
	if d.settings, err = config.Open(d.home.ConfigFile()); err != nil {
		t.Fatal(err)
	}
	d.openLog(nil)
	defer d.stops[0]()
	for i, size := range []int{MaxLogBytes - 200, 200} {
		d.log.Info(strings.Repeat("x", size))
		if files, _ := os.ReadDir(filepath.Dir(d.home.LogFile())); len(files) != i+1 {
			t.Errorf("after %d records there are the files %v", i+1, files)
		}
	}
}

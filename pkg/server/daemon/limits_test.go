package daemon

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/store/config"
)

func unconfigured(t *testing.T) *daemon {
	d := &daemon{home: home.At(t.TempDir()), redactor: redact.New()}
	var err error
	if d.settings, err = config.Open(d.home.ConfigFile()); err != nil {
		t.Fatal(err)
	}
	return d
}

func TestRunsThatNeverFinishHoldAStopUpOnlySoLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		if unconfigured(t).drain(func(ctx context.Context) { <-ctx.Done() }); time.Since(began) != DefaultDrainTimeout {
			t.Errorf("they got %v", time.Since(began))
		}
	})
}

func TestTheLogIsRotatedJustPastItsSize(t *testing.T) {
	d := unconfigured(t)
	d.openLog(nil)
	defer d.stops[0]()
	for i, size := range []int{MaxLogBytes - 200, 200} {
		d.log.Info(strings.Repeat("x", size))
		if files, _ := os.ReadDir(filepath.Dir(d.home.LogFile())); len(files) != i+1 {
			t.Errorf("after %d records there are the files %v", i+1, files)
		}
	}
}

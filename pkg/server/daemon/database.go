package daemon

import (
	"errors"
	"os"

	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/store"
)

// CheckDatabase finds the damage that SQLite would pass over, and make final,
// by opening a home's database. No daemon may be writing to it.
func CheckDatabase(h home.Home) error {
	// An empty file is a new database, but the token is made only once there is one.
	if info, err := os.Stat(h.Database()); err == nil && info.Size() == 0 {
		if token, _ := h.Token(); token != "" {
			return store.Damaged(h.Database(), errors.New("it is empty"))
		}
	}
	return store.CheckLog(h.Database())
}

package token

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/store"
)

// selectTokens is for scan. A token's folders and its suspension are in columns, and not in its record.
const selectTokens = "SELECT workspaces, suspended, record FROM tokens "

func scan(row store.Scanner) (*v1.Token, error) {
	var workspaces []byte
	var suspended bool
	t, err := store.Record[v1.Token](store.After(row, &workspaces, &suspended))
	if err != nil {
		return nil, err
	}
	t.Suspended = suspended
	return t, json.Unmarshal(workspaces, &t.Workspaces)
}

// folders returns the real paths of the folders that a new token is bound to.
func folders(paths []string) ([]string, error) {
	if len(paths) > MaxWorkspaces {
		return nil, fault.Limit("there are more than %d folders (MaxWorkspaces); name one that holds several", MaxWorkspaces)
	}
	all := []string{}
	for _, path := range paths {
		real, err := filepath.EvalSymlinks(path)
		info, statErr := os.Stat(real)
		if !filepath.IsAbs(path) || err != nil || statErr != nil || !info.IsDir() {
			return nil, fault.Invalid("the workspace %.200q is not the absolute path of a folder that exists", path)
		}
		all = append(all, real)
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}

func callerOf(t *v1.Token) access.Caller {
	c := access.Caller{Principal: t.Principal, Rights: t.Rights, Token: ids.Of(t.Id), Folders: t.Workspaces}
	// An admin could make itself any token, and a device is its principal in person.
	c.Bound = !c.Has(v1.Right_RIGHT_ADMIN) && !t.Device
	return c
}

// Caller returns who a token stands for, by its id, or ErrEnded.
func (s *Store) Caller(ctx context.Context, id ids.ID) (access.Caller, error) {
	t, err := s.findBy(ctx, "id", string(id))
	if err != nil {
		return access.Caller{}, err
	}
	return callerOf(t), nil
}

// Confirm turns on a token that came from a backup.
func (s *Store) Confirm(ctx context.Context, id ids.ID) (t *v1.Token, err error) {
	err = s.db.Write(ctx, store.Synced, func(tx *store.Tx) (err error) {
		t, err = scan(tx.QueryRow(ctx, "UPDATE tokens SET suspended = 0 WHERE id = ? RETURNING workspaces, suspended, record", id))
		return err
	})
	if errors.Is(err, sql.ErrNoRows) {
		return nil, notFound(id)
	}
	return t, err
}

// AfterRestore suspends the tokens of a restored database, since any may have been revoked after the backup,
// and returns how many. It spares those that are good in the database that is being replaced, which may be nil.
func AfterRestore(ctx context.Context, db, replaced *store.DB) (suspended int, _ error) {
	good := []string{}
	if replaced != nil {
		// A database that cannot say, such as one from before tokens could be suspended, spares none.
		found, _ := store.All(ctx, replaced, store.Column[string], "SELECT id FROM tokens WHERE NOT suspended")
		good = append(good, found...)
	}
	list, err := json.Marshal(good)
	if err != nil {
		return 0, err
	}
	err = db.Write(ctx, store.Synced, func(tx *store.Tx) error {
		n, err := tx.Exec("UPDATE tokens SET suspended = 1 WHERE id NOT IN (SELECT value FROM json_each(?))", string(list))
		suspended = int(n)
		return err
	})
	return suspended, err
}

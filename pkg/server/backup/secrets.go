package backup

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/safety/vault"
	"github.com/palyra/palyra/pkg/store"
)

// ownerKey stands in for the home's keys where the archive holds no vault key, and so little that the
// owner's token would not open anyway.
func ownerKey(h home.Home) []vault.Key {
	token, err := h.Token()
	if err != nil || token == "" {
		return nil
	}
	return []vault.Key{vault.Derive([]byte(token))}
}

// openSealed unseals what a key opens, and notes in r what stays shut. It reports whether that is the vault.
func (r *Restored) openSealed(key vault.Key, staged map[string]string) (vaultShut bool, _ error) {
	names, err := sealedNames(staged[sealedPart])
	if err != nil {
		return false, err
	}
	for _, name := range names {
		var missing string
		switch {
		case key != nil:
			if err := unseal(key, name, staged); err != nil {
				return false, err
			}
			continue
		case name == statePart+"/"+vault.KeyFile:
			vaultShut = true
			missing = "the vault's secrets, saved logins to providers, paired nodes, and the undo of earlier turns"
		case name == statePart+"/node.json":
			missing = "this machine's identity as a node"
		case strings.HasPrefix(name, workPart+"/"):
			missing = "the work in copies that was not applied"
		case isSecret(name):
			missing = "browser profiles"
		default:
			missing = "the secrets that were written in " + filepath.Base(name) + ", which has placeholders for them"
		}
		if !slices.Contains(r.Missing, missing) {
			r.Missing = append(r.Missing, missing)
		}
	}
	if vaultShut {
		err = os.RemoveAll(filepath.Join(staged[statePart], "checkpoints"))
	}
	return vaultShut, err
}

// forgetSealed empties the tables that are of no use without the vault's key, so that the home starts a new vault.
func forgetSealed(ctx context.Context, db *store.DB) error {
	return db.Write(ctx, store.Synced, func(tx *store.Tx) error {
		tables, err := store.All(ctx, tx, store.Column[string], `SELECT name FROM pragma_table_list WHERE type = 'table'
			AND (name GLOB 'vault_*' OR name GLOB 'workspace_*' OR name IN ('auth_profiles', 'node_authority', 'nodes', 'push_subscriptions'))`)
		if err == nil {
			_, err = tx.Exec("PRAGMA defer_foreign_keys=ON")
		}
		for _, table := range tables {
			if err == nil {
				_, err = tx.Exec("DELETE FROM " + table)
			}
		}
		return err
	})
}

// keepRevocations takes from a restored database the grants and nodes that the same home has revoked since.
// If the replaced database cannot be read, it reports false and changes nothing.
func keepRevocations(ctx context.Context, db, replaced *store.DB) (bool, error) {
	grants, grantsErr := store.All(ctx, replaced, store.Column[string], "SELECT id FROM grants")
	nodes, nodesErr := store.All(ctx, replaced, store.Record[v1.Node], "SELECT record FROM nodes")
	if grantsErr != nil || nodesErr != nil {
		return false, nil
	}
	return true, db.Write(ctx, store.Synced, func(tx *store.Tx) error {
		restored, err := store.All(ctx, tx, store.Column[string], "SELECT id FROM grants")
		for _, id := range restored {
			if err == nil && !slices.Contains(grants, id) {
				_, err = tx.Exec("DELETE FROM grants WHERE id = ?", id)
			}
		}
		for _, n := range nodes {
			if err == nil && n.State == v1.NodeState_NODE_STATE_REVOKED {
				record, _ := proto.Marshal(n) // it was just decoded
				_, err = tx.Exec("UPDATE nodes SET record = ? WHERE id = ?", record, n.Id.GetUlid())
			}
		}
		return err
	})
}

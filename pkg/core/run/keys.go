package run

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/callerenv"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/model"
	"github.com/palyra/palyra/pkg/store"
)

// keyring holds the environment of each open run's caller. It has their keys in
// it, so it is kept only in memory.
type keyring struct {
	cfg *Config

	mu   sync.Mutex // guards envs
	envs map[ids.ID]model.Env
}

func newKeyring(cfg *Config) *keyring { return &keyring{cfg: cfg, envs: map[ids.ID]model.Env{}} }

func envOf(caller *v1.CallerContext) model.Env {
	if caller == nil {
		return nil
	}
	env := model.Env{}
	maps.Copy(env, caller.Env)
	return env
}

// split returns what of a caller's environment may be stored, and digests
// of the rest, which from now on is masked wherever it shows.
func (k *keyring) split(caller *v1.CallerContext) (*v1.CallerContext, map[string][]byte) {
	if caller == nil {
		return nil, nil
	}
	plain, digests := map[string]string{}, map[string][]byte{}
	for name, value := range caller.Env {
		if k.onlyForCommands(name) {
			continue
		}
		if callerenv.Storable(name, value) {
			plain[name] = value
			continue
		}
		sum := sha256.Sum256([]byte(value))
		digests[name] = sum[:]
		k.cfg.Redactor.Add(name, value)
	}
	return &v1.CallerContext{Env: plain}, digests
}

// set keeps a caller's environment in memory for a run, or with nil forgets it.
func (k *keyring) set(run ids.ID, caller *v1.CallerContext) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if caller == nil {
		delete(k.envs, run)
	} else {
		k.envs[run] = envOf(caller)
	}
}

// modelEnv returns the environment for a run's model calls, and the names of
// keys that are lost. After a restart a key comes from a client that
// reconnects, or from the daemon's own environment if that has the very same.
func (k *keyring) modelEnv(r *record) (_ model.Env, lost []string) {
	k.mu.Lock()
	env := k.envs[ids.Of(r.stored.RootRunId)]
	k.mu.Unlock()
	if env != nil {
		return env, nil
	}
	env = envOf(r.stored.Request.Caller)
	for name, digest := range r.stored.KeyDigests {
		value := k.cfg.Getenv(name)
		if sum := sha256.Sum256([]byte(value)); bytes.Equal(sum[:], digest) {
			env[name] = value
		} else {
			lost = append(lost, name)
		}
	}
	return env, lost
}

// sameKeys reports whether caller has the keys that r was started with.
func sameKeys(r *record, caller *v1.CallerContext) bool {
	for name, digest := range r.stored.KeyDigests {
		if sum := sha256.Sum256([]byte(caller.GetEnv()[name])); !bytes.Equal(sum[:], digest) {
			return false
		}
	}
	return true
}

// route resolves a model. A replay file's relative path starts from the workspace.
func (k *keyring) route(ctx context.Context, name string, env model.Env, workspace string) (*model.Route, error) {
	if file, replay := strings.CutPrefix(name, "replay/"); replay && !filepath.IsAbs(file) {
		name = "replay/" + filepath.Join(workspace, file)
	}
	return k.cfg.Models.Resolve(ctx, name, env)
}

// routeOf resolves a run's model. If its key is lost, the error is a status that parks the run.
func (k *keyring) routeOf(ctx context.Context, r *record) (*model.Route, error) {
	env, lost := k.modelEnv(r)
	route, err := k.route(ctx, r.stored.Request.Model, env, r.Workspace)
	provider, _, _ := strings.Cut(r.Model, "/")
	needed := slices.ContainsFunc(lost, func(name string) bool { return strings.HasPrefix(name, strings.ToUpper(provider)+"_") })
	// Without a lost key, the same name could mean another model or another account.
	changed := len(lost) > 0 && (err != nil || route.Name() != r.Model)
	if needed || changed || errors.Is(err, model.ErrNoCredential) || errors.Is(err, model.ErrNoModel) {
		const why = "the key for %s is gone, since a caller's key is kept only in memory; with it set, run `palyra sessions resume %s`"
		return nil, status{parked, v1.StopReason_STOP_REASON_CREDENTIAL, fmt.Sprintf(why, r.Model, r.session())}
	}
	return route, err
}

// Route resolves the model that a session last used, with a caller's keys.
func (m *Manager) Route(ctx context.Context, s *v1.Session, caller *v1.CallerContext) (*model.Route, error) {
	m.keys.split(caller)
	last, err := store.All(ctx, m.cfg.DB, scanRecord, selectRuns+"WHERE session = ? ORDER BY position DESC LIMIT 1", ids.Of(s.Id))
	if err != nil {
		return nil, err
	}
	name := s.Model
	if len(last) > 0 {
		name = cmp.Or(name, last[0].stored.Request.Model)
	}
	return m.keys.route(ctx, name, envOf(caller), s.Workspace)
}

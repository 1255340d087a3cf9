package run

import (
	"bytes"
	"context"
	"crypto/sha256"
	"maps"
	"net/url"
	"path/filepath"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/model"
)

func envOf(caller *v1.CallerContext) model.Env {
	if caller == nil {
		return nil
	}
	env := model.Env{}
	maps.Copy(env, caller.Env)
	return env
}

// storable reports whether a caller's variable is known to hold no secret.
func storable(name, value string) bool {
	if strings.HasSuffix(name, "_BASE_URL") {
		u, err := url.Parse(value)
		return err == nil && u.User == nil && u.RawQuery == ""
	}
	return name == "PATH" || name == "PALYRA_MODEL" || name == "PALYRA_DISCOVER"
}

// splitKeys returns what of a caller's environment may be stored, and digests
// of the rest, which from now on is masked wherever it shows.
func (m *Manager) splitKeys(caller *v1.CallerContext) (*v1.CallerContext, map[string][]byte) {
	if caller == nil {
		return nil, nil
	}
	plain, digests := map[string]string{}, map[string][]byte{}
	for name, value := range caller.Env {
		if storable(name, value) {
			plain[name] = value
			continue
		}
		sum := sha256.Sum256([]byte(value))
		digests[name] = sum[:]
		m.Redactor.Add(name, value)
	}
	return &v1.CallerContext{Env: plain}, digests
}

// setKeys keeps a caller's environment in memory for a run, or with nil forgets it.
func (m *Manager) setKeys(run ids.ID, caller *v1.CallerContext) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if caller == nil {
		delete(m.keys, run)
	} else {
		m.keys[run] = envOf(caller)
	}
}

// modelEnv returns the environment for a run's model calls, and the names of
// keys that are lost. After a restart a key comes from a client that
// reconnects, or from the daemon's own environment if that has the very same.
func (m *Manager) modelEnv(r *record) (_ model.Env, lost []string) {
	m.mu.Lock()
	env := m.keys[ids.Of(r.stored.RootRunId)]
	m.mu.Unlock()
	if env != nil {
		return env, nil
	}
	env = envOf(r.stored.Request.Caller)
	for name, digest := range r.stored.KeyDigests {
		value := m.Getenv(name)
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
func (m *Manager) route(ctx context.Context, name string, env model.Env, workspace string) (*model.Route, error) {
	if file, replay := strings.CutPrefix(name, "replay/"); replay && !filepath.IsAbs(file) {
		name = "replay/" + filepath.Join(workspace, file)
	}
	return m.Models.Resolve(ctx, name, env)
}

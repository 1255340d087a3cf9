// Package auth keeps API keys and OAuth logins for model providers, with their
// secrets in the vault, and offers them to model calls best first.
package auth

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/network"
	"github.com/palyra/palyra/pkg/safety/vault"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/config"
)

// The names of a profile's secrets in its scope of the vault.
const (
	apiKey       = "API_KEY"
	accessToken  = "ACCESS_TOKEN"
	refreshToken = "REFRESH_TOKEN"
	clientSecret = "CLIENT_SECRET"
)

func scopeOf(p *v1.AuthProfile) string { return "auth:" + string(ids.Of(p.GetId())) }

// Config is what a Store works with.
type Config struct {
	DB       *store.DB
	Vault    *vault.Vault
	Settings func() *config.Config
	Log      *slog.Logger
}

// Store implements model.Credentials. It is safe for concurrent use.
type Store struct {
	c    Config
	now  func() time.Time
	http *http.Client
	// life ends at Close, which then waits for working: the logins and refreshes.
	life    context.Context
	end     context.CancelFunc
	working sync.WaitGroup
	// editing orders saves and removals, and a refresh's save among them.
	editing sync.Mutex

	mu     sync.Mutex // guards the rest, and what they point to
	states map[ids.ID]*state
	logins map[ids.ID]*login
}

// New returns a Store.
func New(c Config) *Store {
	life, end := context.WithCancel(context.Background())
	// A redirect could carry a refresh token to another host.
	client := &http.Client{
		Transport:     new(network.Transport),
		Timeout:       ServerTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &Store{c: c, now: time.Now, http: client, life: life, end: end, states: map[ids.ID]*state{}, logins: map[ids.ID]*login{}}
}

// Close ends the logins, and waits for the refreshes under way: their servers
// may have retired the old refresh tokens already.
func (s *Store) Close() {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.working.Wait()
}

// Add saves a profile, and returns it without its secrets.
func (s *Store) Add(ctx context.Context, given *v1.AuthProfile, replace bool) (*v1.AuthProfile, error) {
	p, err := s.checked(given)
	if err != nil {
		return nil, err
	}
	secrets, err := takeSecrets(p)
	if err != nil {
		return nil, err
	}
	s.editing.Lock()
	defer s.editing.Unlock()
	p.Id, p.CreateTime = ids.New().Proto(), timestamppb.New(s.now())
	switch old, err := s.find(ctx, p.Name); {
	case err == nil && !replace:
		return nil, fault.Exists("there is an auth profile %q already; give this one another --name, or pass --replace", p.Name)
	case err == nil:
		p.Id, p.CreateTime = old.Id, old.CreateTime
	case !errors.Is(err, fault.ErrNotFound):
		return nil, err
	}
	p.UpdateTime = timestamppb.New(s.now())
	if err := s.save(ctx, p, secrets); err != nil {
		return nil, err
	}
	s.forget(ids.Of(p.Id))
	return p, nil
}

// save writes a profile and its secrets in one synced commit.
func (s *Store) save(ctx context.Context, p *v1.AuthProfile, secrets map[string]string) error {
	record, err := proto.Marshal(p)
	if err != nil {
		return err
	}
	return s.c.Vault.Write(ctx, scopeOf(p), secrets, func(tx *store.Tx) error {
		_, err := tx.Exec(`INSERT OR REPLACE INTO auth_profiles (id, name, provider, record) VALUES (?, ?, ?, ?)`,
			string(ids.Of(p.Id)), p.Name, p.Provider, record)
		return err
	})
}

// Remove deletes a profile, by name or id, and its secrets.
func (s *Store) Remove(ctx context.Context, name string) (*v1.AuthProfile, error) {
	s.editing.Lock()
	defer s.editing.Unlock()
	p, err := s.find(ctx, name)
	if err != nil {
		return nil, err
	}
	err = s.c.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		_, err := tx.Exec(`DELETE FROM auth_profiles WHERE id = ?`, string(ids.Of(p.Id)))
		return cmp.Or(err, vault.Clear(tx, scopeOf(p)))
	})
	if err != nil {
		return nil, err
	}
	s.forget(ids.Of(p.Id))
	return p, s.c.DB.Scrub(ctx)
}

func (s *Store) find(ctx context.Context, name string) (*v1.AuthProfile, error) {
	id, _ := ids.Parse(name)
	p, err := store.Record[v1.AuthProfile](s.c.DB.QueryRow(ctx,
		`SELECT record FROM auth_profiles WHERE name = ? OR id = ?`, strings.ToLower(name), string(id)))
	if errors.Is(err, sql.ErrNoRows) {
		return nil, fault.NotFound("there is no auth profile %q; `palyra auth list` shows them", name)
	}
	return p, err
}

// List returns a provider's profiles, or everyone's for "", oldest first.
func (s *Store) List(ctx context.Context, provider string) ([]*v1.AuthProfile, error) {
	return store.All(ctx, s.c.DB, store.Record[v1.AuthProfile],
		`SELECT record FROM auth_profiles WHERE ? IN ('', lower(provider)) ORDER BY id`, strings.ToLower(provider))
}

// named returns the profiles that names lists, in its order, or all if it is empty.
func named(all []*v1.AuthProfile, names []string) []*v1.AuthProfile {
	if len(names) == 0 {
		return all
	}
	var chosen []*v1.AuthProfile
	for _, name := range names {
		if at := slices.IndexFunc(all, func(p *v1.AuthProfile) bool { return strings.EqualFold(p.Name, name) }); at >= 0 {
			chosen = append(chosen, all[at])
		}
	}
	return chosen
}

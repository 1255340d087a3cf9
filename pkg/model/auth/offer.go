package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/model"
)

const expiringWithin = 24 * time.Hour

// state is what this daemon has learned of a profile.
type state struct {
	restUntil time.Time
	restCause string
	rejected  bool // by the provider, on its last use

	refreshing chan struct{} // closed when the refresh under way ends
	failure    error         // of the last refresh
	retryAt    time.Time
	unsaved    *renewal // tokens that the database has not taken yet
}

// stateOf is called with mu held.
func (s *Store) stateOf(id ids.ID) *state {
	if s.states[id] == nil {
		s.states[id] = &state{}
	}
	return s.states[id]
}

func (s *Store) forget(id ids.ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.states, id)
}

// Report notes a provider's verdict on a credential.
func (s *Store) Report(id string, outcome model.Outcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch st := s.stateOf(ids.ID(id)); outcome.Kind {
	case model.CredentialWorked:
		st.restUntil, st.rejected = time.Time{}, false
	case model.CredentialRateLimited:
		st.restUntil, st.restCause = s.now().Add(cmp.Or(outcome.Wait, RateLimitRest)), "it met a rate limit"
	case model.CredentialQuotaSpent:
		st.restUntil, st.restCause = s.now().Add(QuotaRest), "its quota is spent"
	case model.CredentialRejected:
		st.rejected = true
	}
}

// offer is a profile as it stands now.
type offer struct {
	health     *v1.AuthHealth
	credential model.Credential // without an ID if there is nothing to send
}

// rank puts the resting and the refused last. They are still offered: with
// nothing better, the provider's own answer is the truth.
func (o offer) rank() int {
	return slices.Index([]v1.AuthState{v1.AuthState_AUTH_STATE_COOLING_DOWN, v1.AuthState_AUTH_STATE_EXPIRED}, o.health.GetState())
}

// Candidates returns a provider's credentials, best first. If it has profiles
// and none can be sent, the error says why.
func (s *Store) Candidates(ctx context.Context, provider string, names []string) ([]model.Credential, error) {
	all, err := s.List(ctx, provider)
	if err != nil {
		return nil, err
	}
	var offers []offer
	var problems []string
	for _, p := range named(all, names) {
		if o := s.offer(ctx, p); o.credential.ID != "" {
			offers = append(offers, o)
		} else {
			problems = append(problems, fmt.Sprintf("auth profile %s: %s", p.Name, o.health.GetDetail()))
		}
	}
	if len(offers) == 0 && len(problems) > 0 {
		return nil, errors.New(strings.Join(problems, ". "))
	}
	slices.SortStableFunc(offers, func(a, b offer) int { return a.rank() - b.rank() })
	found := make([]model.Credential, len(offers))
	for i, o := range offers {
		found[i] = o.credential
	}
	return found, nil
}

// offer refreshes p if that is due, and judges it.
func (s *Store) offer(ctx context.Context, p *v1.AuthProfile) offer {
	h := &v1.AuthHealth{Name: p.Name, Provider: p.Provider, State: v1.AuthState_AUTH_STATE_OK}
	p, credential, err := s.current(ctx, p)
	if err != nil {
		h.State, h.Detail = v1.AuthState_AUTH_STATE_MISSING, err.Error()
		return offer{health: h}
	}
	s.mu.Lock()
	st := *s.stateOf(ids.Of(p.Id))
	s.mu.Unlock()
	now, o := s.now(), p.GetOauth()
	renew, why := "run `palyra auth login` again", "it cannot be refreshed"
	if o == nil {
		renew = "replace it with `palyra auth add --replace`"
	}
	if st.failure != nil {
		why = st.failure.Error()
	}
	h.UntilTime = o.GetExpireTime()
	endsBy := func(t time.Time) bool { return o.GetExpireTime() != nil && !o.GetExpireTime().AsTime().After(t) }
	switch {
	case endsBy(now):
		h.State, h.Detail = v1.AuthState_AUTH_STATE_EXPIRED, "it has expired, and "+why+"; "+renew
		return offer{health: h}
	case st.rejected:
		h.State, h.Detail = v1.AuthState_AUTH_STATE_EXPIRED, "the provider refused it; "+renew
	case st.restUntil.After(now):
		h.State, h.Detail, h.UntilTime = v1.AuthState_AUTH_STATE_COOLING_DOWN, st.restCause+", so others go first", timestamppb.New(st.restUntil)
	case endsBy(now.Add(expiringWithin)) && (!o.GetRefreshable() || st.failure != nil):
		h.State, h.Detail = v1.AuthState_AUTH_STATE_EXPIRING, "it expires soon, and "+why+"; "+renew
	}
	return offer{h, credential}
}

// current returns p and its secret, after any refresh that is due.
func (s *Store) current(ctx context.Context, p *v1.AuthProfile) (_ *v1.AuthProfile, c model.Credential, err error) {
	c.ID = string(ids.Of(p.Id))
	if p.GetOauth() == nil {
		c.APIKey, err = s.c.Vault.Read(ctx, scopeOf(p), apiKey)
	} else {
		p, c.BearerToken, err = s.fresh(ctx, p)
	}
	if err == nil && c.APIKey+c.BearerToken == "" {
		err = errors.New("its secret is not in the vault; add it again")
	}
	return p, c, err
}

// Health judges every profile, and those that the config names in vain.
func (s *Store) Health(ctx context.Context) ([]*v1.AuthHealth, *v1.AuthHealthSummary, error) {
	all, err := s.List(ctx, "")
	if err != nil {
		return nil, nil, err
	}
	var healths []*v1.AuthHealth
	for _, p := range all {
		healths = append(healths, s.offer(ctx, p).health)
	}
	profiles := s.c.Settings().Profiles
	for _, user := range slices.Sorted(maps.Keys(profiles)) {
		provider, _, _ := strings.Cut(profiles[user].Model, "/")
		for _, name := range profiles[user].Auth {
			if !slices.ContainsFunc(healths, func(h *v1.AuthHealth) bool { return strings.EqualFold(h.Name, name) }) {
				healths = append(healths, &v1.AuthHealth{Name: name, Provider: provider, State: v1.AuthState_AUTH_STATE_MISSING,
					Detail: fmt.Sprintf("the model profile %s names it; save it with `palyra auth add %s --name %s`", user, provider, name)})
			}
		}
	}
	counts := map[v1.AuthState]int32{}
	for _, h := range healths {
		counts[h.State]++
	}
	return healths, &v1.AuthHealthSummary{
		Ok: counts[v1.AuthState_AUTH_STATE_OK], Expiring: counts[v1.AuthState_AUTH_STATE_EXPIRING], Expired: counts[v1.AuthState_AUTH_STATE_EXPIRED],
		CoolingDown: counts[v1.AuthState_AUTH_STATE_COOLING_DOWN], Missing: counts[v1.AuthState_AUTH_STATE_MISSING],
	}, nil
}

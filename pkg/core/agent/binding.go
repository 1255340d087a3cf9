package agent

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/store"
)

// Bind pins an agent to a session on a channel, or on all if that is unspecified.
func Bind(tx *store.Tx, s *v1.Session, channel v1.Channel, key string) (*v1.AgentBinding, error) {
	b := &v1.AgentBinding{Principal: s.Principal, Channel: channel, SessionId: s.Id, Agent: key, CreateTime: timestamppb.Now()}
	_, err := tx.Exec("INSERT OR REPLACE INTO agent_bindings VALUES (?, ?, ?, ?, ?)",
		ids.Of(s.Id), s.Principal, channel, key, b.CreateTime.AsTime().UnixNano())
	return b, err
}

// Unbind removes a session's binding on a channel, or all if that is unspecified.
func Unbind(tx *store.Tx, session ids.ID, channel v1.Channel) (int64, error) {
	return tx.Exec("DELETE FROM agent_bindings WHERE session = ?1 AND (?2 = 0 OR channel = ?2)", session, channel)
}

// Bindings returns a principal's bindings, or everyone's for "", newest first.
func Bindings(ctx context.Context, q store.Querier, principal string) ([]*v1.AgentBinding, error) {
	return store.All(ctx, q, func(row store.Scanner) (*v1.AgentBinding, error) {
		b := &v1.AgentBinding{SessionId: new(v1.CanonicalId)}
		var created int64
		err := row.Scan(&b.SessionId.Ulid, &b.Principal, &b.Channel, &b.Agent, &created)
		b.CreateTime = timestamppb.New(time.Unix(0, created))
		return b, err
	}, "SELECT session, principal, channel, agent, created FROM agent_bindings WHERE ?1 = '' OR principal = ?1 ORDER BY created DESC", principal)
}

// Effective returns the agent for a run that names none: the session's binding,
// else the default agent, else the fallback. The session may be nil.
func (r *Registry) Effective(ctx context.Context, q store.Querier, s *v1.Session, channel v1.Channel) (*v1.AgentRecord, v1.AgentSource, error) {
	if s != nil {
		key, err := store.Column[string](q.QueryRow(ctx,
			"SELECT agent FROM agent_bindings WHERE session = ? AND principal = ? AND channel IN (?, 0) ORDER BY channel DESC LIMIT 1",
			ids.Of(s.Id), s.Principal, channel))
		if err == nil {
			// Falling back quietly could give the session more rights than it had.
			a, err := r.Get(key)
			if err != nil {
				err = fault.State("the session is bound to the agent %q, which agents.toml no longer has; put it back, or run `palyra agents unbind %s`", key, ids.Of(s.Id))
			}
			return a, v1.AgentSource_AGENT_SOURCE_BINDING, err
		}
		if !errors.Is(err, sql.ErrNoRows) {
			return nil, 0, err
		}
	}
	if name := r.file.Get().Default; name != "" {
		a, err := r.Get(name)
		return a, v1.AgentSource_AGENT_SOURCE_DEFAULT, err
	}
	a, err := r.Get(FallbackKey)
	return a, v1.AgentSource_AGENT_SOURCE_FALLBACK, err
}

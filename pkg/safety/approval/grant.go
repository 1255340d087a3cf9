package approval

import (
	"context"
	"encoding/json"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/policy"
	"github.com/palyra/palyra/pkg/store"
)

// everyWorkspace is the workspace of a grant that holds in all.
const everyWorkspace = "*"

// EncodeRule returns a rule as it is stored and shown.
func EncodeRule(rule policy.Rule) (*v1.PolicyRule, error) {
	stored := &v1.PolicyRule{Text: rule.String(), Rule: new(structpb.Struct)}
	data, err := json.Marshal(rule)
	if err == nil {
		err = stored.Rule.UnmarshalJSON(data)
	}
	return stored, err
}

// Grant saves the rules of an approval that was just answered, if the answer
// asks for that. A grant for the session goes to the given one, which for a
// sub-task is the session that delegated it.
func Grant(tx *store.Tx, a *v1.ApprovalRecord, session ids.ID) (*v1.Grant, error) {
	answer := a.Response
	timed := answer.Scope == v1.GrantScope_GRANT_SCOPE_TIMED
	switch {
	case timed != (answer.Duration != nil) || timed && answer.Duration.AsDuration() <= 0:
		return nil, fault.Invalid("a grant for a time needs GRANT_SCOPE_TIMED and a duration above zero, and no other grant takes a duration")
	case !answer.Allow || answer.Scope <= v1.GrantScope_GRANT_SCOPE_ONCE:
		return nil, nil
	case len(a.Rules) == 0:
		return nil, fault.State("no rule can safely stand for this call, so it can be allowed only once")
	}
	g := &v1.Grant{
		Id: ids.New().Proto(), Rules: a.Rules, Scope: answer.Scope, Principal: a.Principal, Workspace: a.Workspace,
		ApprovalId: a.Id, CreateTime: a.DecideTime,
	}
	if answer.Scope == v1.GrantScope_GRANT_SCOPE_WORKSPACE && a.GetRequest().GetRule() == policy.RuleRegistries {
		g.Workspace = everyWorkspace
	}
	var expires *int64
	if timed {
		end := time.Now().Add(min(answer.Duration.AsDuration(), 100*365*24*time.Hour))
		g.ExpireTime, expires = timestamppb.New(end), new(end.UnixNano())
	} else if answer.Scope == v1.GrantScope_GRANT_SCOPE_SESSION {
		g.SessionId = session.Proto()
	}
	record, err := proto.Marshal(g)
	if err != nil {
		return nil, err
	}
	if _, err := tx.Exec("DELETE FROM grants WHERE expires <= ?", time.Now().UnixNano()); err != nil {
		return nil, err
	}
	_, err = tx.Exec("INSERT INTO grants VALUES (?, ?, ?, nullif(?, ''), ?, ?)", ids.Of(g.Id), g.Principal, g.Workspace, ids.Of(g.SessionId), expires, record)
	return g, err
}

// Rules returns the saved rules that cover a principal's session in a workspace.
func (s *Store) Rules(ctx context.Context, principal, workspace string, session ids.ID) ([]policy.Rule, error) {
	// Watching for ctx to end would take longer than the query.
	grants, err := store.All(context.WithoutCancel(ctx), s.db, store.Record[v1.Grant], `SELECT record FROM grants
		WHERE workspace IN (?, ?) AND principal = ? AND (session IS NULL OR session = ?) AND (expires IS NULL OR expires > ?)`,
		workspace, everyWorkspace, principal, session, time.Now().UnixNano())
	var rules []policy.Rule
	for _, g := range grants {
		for _, stored := range g.Rules {
			var rule policy.Rule
			data, err := stored.Rule.MarshalJSON()
			if err == nil {
				err = json.Unmarshal(data, &rule)
			}
			if err != nil {
				return nil, err
			}
			rules = append(rules, rule)
		}
	}
	return rules, err
}

// Grants returns the grants in force that the caller in ctx may see, newest first.
func (s *Store) Grants(ctx context.Context) ([]*v1.Grant, error) {
	return store.All(ctx, s.db, store.Record[v1.Grant],
		"SELECT record FROM grants WHERE (?1 = '' OR principal = ?1) AND (expires IS NULL OR expires > ?2) ORDER BY id DESC",
		access.From(ctx).Only(), time.Now().UnixNano())
}

// Revoke removes a grant that the caller in ctx may see.
func (s *Store) Revoke(ctx context.Context, id ids.ID) error {
	return s.db.Write(ctx, store.Synced, func(tx *store.Tx) error {
		n, err := tx.Exec("DELETE FROM grants WHERE id = ?1 AND (?2 = '' OR principal = ?2)", id, access.From(ctx).Only())
		if err == nil && n == 0 {
			return fault.NotFound("there is no grant %q; `palyra approvals rules` shows them", id)
		}
		return err
	})
}

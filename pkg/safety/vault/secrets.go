package vault

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/store"
)

// The scopes of the user's secrets. The last two are followed by a name.
const (
	GlobalScope    = "global"
	AgentScope     = "agent:"
	PrincipalScope = "principal:"
)

const selectSecret = `SELECT scope, name, created, updated FROM vault_secrets `

// Secret returns the value that a call may use: its agent's, else its
// principal's, else the global one.
func (v *Vault) Secret(ctx context.Context, agent, principal, name string) (string, error) {
	for _, scope := range []string{AgentScope + agent, PrincipalScope + principal, GlobalScope} {
		if value, err := v.Read(ctx, scope, name); value != "" || err != nil {
			return value, err
		}
	}
	return "", fault.NotFound("there is no secret %q for this agent; the user can add it with `palyra vault put`", name)
}

// Put stores a secret, or replaces its value.
func (v *Vault) Put(ctx context.Context, scope, name, value string) (secret *v1.Secret, err error) {
	if scope, err = parseScope(scope); err != nil {
		return nil, err
	}
	if err := checkName(name); err != nil {
		return nil, err
	}
	if value == "" {
		return nil, fault.Invalid("the value is empty; to remove a secret, run `palyra vault delete`")
	}
	if !utf8.ValidString(value) || strings.ContainsRune(value, 0) {
		return nil, fault.Invalid("the value is not text, so no environment variable can hold it; encode it, as with base64")
	}
	err = v.Write(ctx, scope, map[string]string{name: value}, func(tx *store.Tx) (err error) {
		secret, err = find(ctx, tx, scope, name)
		return err
	})
	return secret, err
}

// Get returns a secret of exactly this scope, and its value.
func (v *Vault) Get(ctx context.Context, scope, name string) (*v1.Secret, string, error) {
	secret, err := find(ctx, v.c.DB, scope, name)
	if err != nil {
		return nil, "", err
	}
	value, err := v.Read(ctx, secret.GetScope(), name)
	return secret, value, err
}

// Delete removes a secret, even from a locked vault. Its value stays masked
// until the daemon stops.
func (v *Vault) Delete(ctx context.Context, scope, name string) (secret *v1.Secret, err error) {
	err = v.c.DB.Write(ctx, store.Synced, func(tx *store.Tx) (err error) {
		if secret, err = find(ctx, tx, scope, name); err != nil {
			return err
		}
		return writeSecret(tx, nil, plainSecret{scope: secret.GetScope(), name: name})
	})
	if err != nil {
		return nil, err
	}
	return secret, v.c.DB.Scrub(ctx)
}

// List returns a page of the user's secrets. It needs no key.
func (v *Vault) List(ctx context.Context, req *v1.ListSecretsRequest) ([]*v1.Secret, string, error) {
	after, err := page.After(req)
	scope := req.GetScope()
	if err == nil && scope != "" {
		scope, err = parseScope(scope)
	}
	if err != nil {
		return nil, "", err
	}
	size := page.Size(req.GetPageSize())
	afterScope, afterName, _ := strings.Cut(after, " ")
	all, err := store.All(ctx, v.c.DB, scanSecret, selectSecret+`
		WHERE (scope = 'global' OR scope GLOB 'agent:*' OR scope GLOB 'principal:*') AND ? IN ('', scope) AND (scope, name) > (?, ?)
		ORDER BY scope, name LIMIT ?`, scope, afterScope, afterName, size+1)
	all, next := page.Cut(all, size, func(s *v1.Secret) string { return s.GetScope() + " " + s.GetName() })
	return all, next, err
}

func find(ctx context.Context, q store.Querier, scope, name string) (*v1.Secret, error) {
	scope, err := parseScope(scope)
	if err != nil {
		return nil, err
	}
	secret, err := scanSecret(q.QueryRow(ctx, selectSecret+`WHERE scope = ? AND name = ?`, scope, name))
	if errors.Is(err, sql.ErrNoRows) {
		return nil, fault.NotFound("there is no secret %q in the scope %s; `palyra vault list` shows them all", name, scope)
	}
	return secret, err
}

func scanSecret(row store.Scanner) (*v1.Secret, error) {
	var s v1.Secret
	var created, updated int64
	err := row.Scan(&s.Scope, &s.Name, &created, &updated)
	s.CreateTime, s.UpdateTime = timestamppb.New(time.Unix(0, created)), timestamppb.New(time.Unix(0, updated))
	return &s, err
}

// parseScope returns a scope of the user's in its stored form.
func parseScope(scope string) (string, error) {
	if len(scope) > MaxNameBytes {
		return "", fault.Limit("the scope has more than %d bytes (MaxNameBytes)", MaxNameBytes)
	}
	kind, who, _ := strings.Cut(scope, ":")
	kind = strings.ToLower(kind) + ":"
	plain := who != "" && !strings.ContainsFunc(who, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	switch {
	case scope == "" || strings.EqualFold(scope, GlobalScope):
		return GlobalScope, nil
	case kind == AgentScope && plain:
		return kind + who, nil
	case kind == PrincipalScope && plain:
		return kind + strings.ToLower(who), nil
	}
	return "", fault.Invalid("%q is not a scope: write global, agent:ID or principal:NAME", scope)
}

// checkName does not repeat a bad name, which may be NAME=value.
func checkName(name string) error {
	if len(name) > MaxNameBytes {
		return fault.Limit("the name has more than %d bytes (MaxNameBytes)", MaxNameBytes)
	}
	foreign := func(r rune) bool {
		return r > unicode.MaxASCII || r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}
	if name == "" || unicode.IsDigit(rune(name[0])) || strings.ContainsFunc(name, foreign) {
		return fault.Invalid("a secret's name is that of an environment variable: letters, digits and underscores, like DEPLOY_TOKEN")
	}
	return nil
}

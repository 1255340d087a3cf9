// Package token keeps the tokens of callers other than the owner. Only their
// hashes are stored: a token has 128 random bits, so a fast hash is enough.
package token

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/store"
)

// ErrEnded is the cause of a held context whose token is no longer good.
var ErrEnded = fault.Denied("the token is unknown, revoked or expired; ask for a new one from `palyra tokens create`")

// Store is safe for concurrent use.
type Store struct {
	db  *store.DB
	now func() time.Time

	mu    sync.Mutex
	holds map[*hold]bool
}

// hold is a call that is open with a token.
type hold struct {
	hash [sha256.Size]byte
	end  context.CancelCauseFunc
}

// New returns a Store.
func New(db *store.DB) *Store { return &Store{db: db, now: time.Now, holds: map[*hold]bool{}} }

// Create makes a token, and returns it with its secret.
func (s *Store) Create(ctx context.Context, req *v1.CreateTokenRequest) (*v1.Token, string, error) {
	now := s.now()
	t, err := newToken(req, now)
	if err != nil {
		return nil, "", err
	}
	if t.Workspaces, err = folders(req.GetWorkspaces()); err != nil {
		return nil, "", err
	}
	secret := newSecret()
	return t, secret, s.db.Write(ctx, store.Synced, func(tx *store.Tx) error { return s.insert(tx, t, secret) })
}

func newSecret() string { return "palyra_" + rand.Text() }

func hashOf(secret string) [sha256.Size]byte { return sha256.Sum256([]byte(secret)) }

// insert stores a token, and clears out those that have expired.
func (s *Store) insert(tx *store.Tx, t *v1.Token, secret string) error {
	var expires sql.NullInt64
	if t.ExpireTime != nil {
		expires = sql.NullInt64{Int64: t.ExpireTime.AsTime().UnixNano(), Valid: true}
	}
	bare := proto.CloneOf(t)
	bare.Workspaces = nil // they have a column
	record, err := proto.Marshal(bare)
	if err != nil {
		return err
	}
	workspaces, err := json.Marshal(append([]string{}, t.Workspaces...))
	if err != nil {
		return err
	}
	if _, err := tx.Exec(`DELETE FROM tokens WHERE expires <= ?`, s.now().UnixNano()); err != nil {
		return err
	}
	hash := hashOf(secret)
	_, err = tx.Exec(`INSERT INTO tokens (id, hash, principal, expires, record, workspaces) VALUES (?, ?, ?, ?, ?, ?)`,
		string(ids.Of(t.Id)), hash[:], t.Principal, expires, record, string(workspaces))
	return err
}

func newToken(req *v1.CreateTokenRequest, now time.Time) (*v1.Token, error) {
	t := &v1.Token{
		Id: ids.New().Proto(), Principal: strings.ToLower(req.GetPrincipal()), Label: req.GetLabel(),
		Rights: slices.Compact(slices.Sorted(slices.Values(req.GetRights()))), CreateTime: timestamppb.New(now),
	}
	if len(t.Rights) == 0 {
		t.Rights = []v1.Right{v1.Right_RIGHT_READ, v1.Right_RIGHT_RUN}
	}
	if req.GetTtl() != nil {
		end := now.Add(req.GetTtl().AsDuration())
		if !end.After(now) || !time.Unix(0, end.UnixNano()).Equal(end) {
			return nil, fault.Invalid("the token's lifetime is out of range: give one like 24h, or none for a token that lasts")
		}
		t.ExpireTime = timestamppb.New(end)
	}
	switch {
	case len(t.Principal) > MaxPrincipalBytes:
		return nil, fault.Limit("the principal has more than %d bytes (MaxPrincipalBytes)", MaxPrincipalBytes)
	case len(t.Label) > MaxLabelBytes:
		return nil, fault.Limit("the label has more than %d bytes (MaxLabelBytes)", MaxLabelBytes)
	case t.Principal == "" || strings.Trim(t.Principal, "abcdefghijklmnopqrstuvwxyz0123456789.-_@:") != "":
		return nil, fault.Invalid(`%q cannot name a principal: use letters, digits and ".-_@:", like "ci"`, t.Principal)
	case t.Rights[0] < v1.Right_RIGHT_READ || slices.Max(t.Rights) > v1.Right_RIGHT_RELAY:
		return nil, fault.Invalid("a token's rights are among read, run, approve and admin, or relay alone")
	case len(t.Rights) > 1 && slices.Contains(t.Rights, v1.Right_RIGHT_RELAY):
		return nil, fault.Invalid("the relay right must stand alone; make another token for the rest")
	}
	return t, nil
}

// Authenticate returns who a secret stands for, or ErrEnded.
func (s *Store) Authenticate(ctx context.Context, secret string) (access.Caller, error) {
	t, err := s.find(ctx, hashOf(secret))
	if err != nil {
		return access.Caller{}, err
	}
	return callerOf(t), nil
}

func (s *Store) find(ctx context.Context, hash [sha256.Size]byte) (*v1.Token, error) {
	return s.findBy(ctx, "hash", hash[:])
}

// findBy returns a token that is good.
func (s *Store) findBy(ctx context.Context, column string, value any) (*v1.Token, error) {
	t, err := scan(s.db.QueryRow(ctx,
		selectTokens+"WHERE "+column+" = ? AND (expires IS NULL OR expires > ?)", value, s.now().UnixNano()))
	if errors.Is(err, sql.ErrNoRows) {
		return nil, ErrEnded
	} else if err != nil {
		return nil, err
	}
	if t.Suspended {
		return nil, fault.Denied("the token came from a backup; the owner can run `palyra tokens confirm %s`", t.Id.Ulid)
	}
	return t, nil
}

func notFound(id ids.ID) error {
	return fault.NotFound("there is no token %q; `palyra tokens list` shows them", id)
}

// Hold returns a context that ends with ErrEnded when the token is revoked or
// expires, for a call that stays open. Call release when that returns.
func (s *Store) Hold(ctx context.Context, secret string) (_ context.Context, release func()) {
	ctx, end := context.WithCancelCause(ctx)
	h := &hold{hashOf(secret), end}
	s.mu.Lock()
	s.holds[h] = true // before the look-up, so that no revocation falls between
	s.mu.Unlock()
	if t, err := s.find(ctx, h.hash); err != nil {
		end(err)
	} else if t.ExpireTime != nil {
		timer := time.AfterFunc(t.ExpireTime.AsTime().Sub(s.now()), func() { end(ErrEnded) })
		context.AfterFunc(ctx, func() { timer.Stop() })
	}
	return ctx, func() {
		end(nil)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.holds, h)
	}
}

// Revoke ends a token, and the contexts that hold it.
func (s *Store) Revoke(ctx context.Context, id ids.ID) (t *v1.Token, err error) {
	var hash []byte
	err = s.db.Write(ctx, store.Synced, func(tx *store.Tx) (err error) {
		row := tx.QueryRow(ctx, `SELECT hash, workspaces, suspended, record FROM tokens WHERE id = ?`, string(id))
		t, err = scan(store.After(row, &hash))
		if err == nil {
			_, err = tx.Exec(`DELETE FROM tokens WHERE id = ?`, string(id))
		}
		return err
	})
	if errors.Is(err, sql.ErrNoRows) {
		return nil, notFound(id)
	} else if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for h := range s.holds {
		if slices.Equal(h.hash[:], hash) {
			h.end(ErrEnded)
		}
	}
	return t, nil
}

// List returns a page of the tokens that have not ended, oldest first.
func (s *Store) List(ctx context.Context, req *v1.ListTokensRequest) ([]*v1.Token, string, error) {
	after, err := page.After(req)
	if err != nil {
		return nil, "", err
	}
	size := page.Size(req.GetPageSize())
	all, err := store.All(ctx, s.db, scan, selectTokens+`
		WHERE id > ? AND ? IN ('', principal) AND (expires IS NULL OR expires > ?) ORDER BY id LIMIT ?`,
		after, strings.ToLower(req.GetPrincipal()), s.now().UnixNano(), size+1)
	all, next := page.Cut(all, size, func(t *v1.Token) string { return string(ids.Of(t.Id)) })
	return all, next, err
}

package token

import (
	"context"
	"crypto/rand"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/store"
)

// codeLetters is the length of a link's code. Its 80 bits are short enough to
// type, and too many to guess in LinkLifetime.
const codeLetters = 16

// CreateLink makes a token whose one use is Pair. Its secret is the code of a console's link.
func (s *Store) CreateLink(ctx context.Context, principal string) (*v1.Token, string, error) {
	now := s.now()
	t := &v1.Token{
		Id: ids.New().Proto(), Principal: principal, Rights: []v1.Right{v1.Right_RIGHT_PAIR}, Label: "an unused link to the console",
		CreateTime: timestamppb.New(now), ExpireTime: timestamppb.New(now.Add(LinkLifetime)),
	}
	code := rand.Text()[:codeLetters]
	return t, code, s.db.Write(ctx, store.Synced, func(tx *store.Tx) error { return s.insert(tx, t, code) })
}

// Pair ends the link that a caller came with, and returns a device's token in
// its place. If held is the secret of a good device of the same principal, it is that one.
func (s *Store) Pair(ctx context.Context, link access.Caller, name, held string) (*v1.Token, string, error) {
	if len(name) > MaxLabelBytes {
		return nil, "", fault.Limit("the device's name has more than %d bytes (MaxLabelBytes)", MaxLabelBytes)
	}
	t, err := s.find(ctx, hashOf(held))
	known := err == nil && t.Device && t.Principal == link.Principal
	secret := held
	if !known {
		secret = newSecret()
		t = &v1.Token{
			Id: ids.New().Proto(), Principal: link.Principal, Label: name, Device: true, CreateTime: timestamppb.New(s.now()),
			Rights: []v1.Right{v1.Right_RIGHT_READ, v1.Right_RIGHT_RUN, v1.Right_RIGHT_APPROVE},
		}
	}
	err = s.db.Write(ctx, store.Synced, func(tx *store.Tx) error {
		// Of two requests with one code, only the first finds it here.
		used, err := tx.Exec("DELETE FROM tokens WHERE id = ?", link.Token)
		switch {
		case err != nil:
			return err
		case used == 0:
			return ErrEnded
		case known:
			return nil
		}
		return s.insert(tx, t, secret)
	})
	if err != nil {
		return nil, "", err
	}
	return t, secret, nil
}

// Devices returns the tokens of the devices that a caller may see, oldest first.
func (s *Store) Devices(ctx context.Context, caller access.Caller) ([]*v1.Token, error) {
	all, err := store.All(ctx, s.db, scan, selectTokens+"WHERE ? IN ('', principal) ORDER BY id", caller.Only())
	return slices.DeleteFunc(all, func(t *v1.Token) bool { return !t.Device }), err
}

// Package access says who is calling, and what they may do.
package access

import (
	"cmp"
	"context"
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
)

// OwnerPrincipal is the principal of the token in Palyra's home.
const OwnerPrincipal = "owner"

// Caller is an authenticated principal. The zero Caller may do nothing.
type Caller struct {
	Principal string
	Rights    []v1.Right
	// Token is the id of the token that it came with. The owner's has none.
	Token ids.ID
	// Bound means that it may have agents work only in Folders.
	Bound   bool
	Folders []string
}

// Owner returns the caller who holds the token in Palyra's home.
func Owner() Caller {
	return Caller{Principal: OwnerPrincipal, Rights: []v1.Right{v1.Right_RIGHT_ADMIN}}
}

// Has reports whether c holds a right. Admin includes every right that a token
// can have, and run and approve each include read.
func (c Caller) Has(right v1.Right) bool {
	holds := func(r v1.Right) bool { return slices.Contains(c.Rights, r) }
	switch right {
	case v1.Right_RIGHT_UNSPECIFIED:
		return false
	case v1.Right_RIGHT_NODE, v1.Right_RIGHT_PAIR:
		return holds(right)
	case v1.Right_RIGHT_READ:
		return holds(right) || c.Has(v1.Right_RIGHT_RUN) || c.Has(v1.Right_RIGHT_APPROVE)
	default:
		return holds(right) || holds(v1.Right_RIGHT_ADMIN)
	}
}

// Reach refuses a folder that c may not have an agent work in. The path has its symlinks resolved.
func (c Caller) Reach(folder string) error {
	if !c.Bound || disk.WithinAny(c.Folders, folder) {
		return nil
	}
	return fault.Denied("this token is for %s, and %s is outside; `palyra tokens create --workspace` makes one for it",
		cmp.Or(strings.Join(c.Folders, ", "), "no folder"), folder)
}

// Sees reports whether c may see what belongs to principal.
func (c Caller) Sees(principal string) bool {
	return c.Principal == principal || c.Has(v1.Right_RIGHT_ADMIN)
}

// Only returns the one principal whose records c may list, or "" for everyone's.
func (c Caller) Only() string {
	switch {
	case c.Has(v1.Right_RIGHT_ADMIN):
		return ""
	case c.Principal == "":
		return "\x00nobody"
	default:
		return c.Principal
	}
}

type contextKey struct{}

// With returns a context that carries c.
func With(ctx context.Context, c Caller) context.Context {
	return context.WithValue(ctx, contextKey{}, c)
}

// From returns the caller that ctx carries.
func From(ctx context.Context) Caller {
	c, _ := ctx.Value(contextKey{}).(Caller)
	return c
}

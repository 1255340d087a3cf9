package kit

import (
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/page"
)

// Collect fetches pages until it has as many items as --limit asks for. A
// Command without that flag gets them all.
func Collect[T any](c *Call, fetch func(size int32, token string) (items []T, next string, err error)) ([]T, error) {
	var all []T
	limit := c.Int("limit")
	for token := ""; ; {
		size := page.MaxSize
		if limit > 0 {
			size = min(size, limit-len(all))
		}
		items, next, err := fetch(int32(size), token)
		if all, token = append(all, items...), next; err != nil || next == "" {
			return all, err
		}
		if limit > 0 && len(all) >= limit {
			c.Err.Linef(output.Dim, "There are more than %d; --limit 0 lists all.", limit)
			return all, nil
		}
	}
}

// FindID returns an id that was typed whole, or else the one among those that
// list returns which begins with what was typed.
func FindID[T interface{ GetId() *v1.CanonicalId }](what, typed string, list func() ([]T, error)) (*v1.CanonicalId, error) {
	if id, err := ids.Parse(typed); err == nil {
		return id.Proto(), nil
	}
	all, err := list()
	var found []*v1.CanonicalId
	for _, item := range all {
		if typed != "" && strings.HasPrefix(item.GetId().GetUlid(), strings.ToUpper(typed)) {
			found = append(found, item.GetId())
		}
	}
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, fault.NotFound("there is no %s %q; list them to see their ids", what, typed)
	case len(found) > 1:
		return nil, fault.Invalid("%d ids begin with %q; give more of the id", len(found), typed)
	}
	return found[0], nil
}

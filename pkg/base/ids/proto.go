package ids

import v1 "github.com/palyra/palyra/gen/go/palyra/v1"

// Proto returns id as a message, which is nil for the empty ID.
func (id ID) Proto() *v1.CanonicalId {
	if id == "" {
		return nil
	}
	return &v1.CanonicalId{Ulid: string(id)}
}

// Of returns the ID in a message. The API puts every id of a request in
// canonical form before a handler sees it.
func Of(id *v1.CanonicalId) ID { return ID(id.GetUlid()) }

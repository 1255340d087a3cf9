package canvas

import (
	"crypto/subtle"
	"fmt"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
)

// ticket is the part of a link that opens one canvas until a time, and nothing else.
func (s *Store) ticket(id ids.ID, until time.Time) (string, error) {
	sum, err := s.Digest(fmt.Appendf(nil, "palyra canvas link %s %d", id, until.Unix()))
	return fmt.Sprintf("%d-%x", until.Unix(), sum[:16]), err
}

// expiry returns when a ticket for a canvas ends, or the zero time if it is not one.
func (s *Store) expiry(id ids.ID, ticket string) time.Time {
	number, _, _ := strings.Cut(ticket, "-")
	seconds, _ := strconv.ParseInt(number, 10, 64)
	until := time.Unix(seconds, 0)
	if want, err := s.ticket(id, until); err != nil || subtle.ConstantTimeCompare([]byte(want), []byte(ticket)) != 1 {
		return time.Time{}
	}
	return until
}

// linked gives a canvas a fresh link, unless there is an error.
func (s *Store) linked(c *v1.Canvas, err error) (*v1.Canvas, error) {
	if err != nil {
		return nil, err
	}
	until := time.Now().Add(LinkLifetime)
	ticket, err := s.ticket(ids.Of(c.Id), until)
	c.Url, c.UrlExpireTime = fmt.Sprintf("%s/canvas/%s/%s/", s.URL, c.Id.Ulid, ticket), timestamppb.New(until)
	return c, err
}

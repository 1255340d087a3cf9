// Package page is how every list is paged.
package page

import (
	"encoding/base64"
	"strconv"

	"github.com/palyra/palyra/pkg/base/fault"
)

// Request is any request for a page.
type Request interface {
	GetPageSize() int32
	GetPageToken() string
}

// Size returns how many items a page may hold.
func Size(asked int32) int {
	if asked <= 0 {
		return DefaultSize
	}
	return min(int(asked), MaxSize)
}

// After returns the position that r's token holds, or "" on the first page.
func After(r Request) (string, error) {
	position, err := base64.RawURLEncoding.DecodeString(r.GetPageToken())
	if err != nil {
		return "", BadToken()
	}
	return string(position), nil
}

// AfterNumber is After for positions that are numbers. On the first page it returns first.
func AfterNumber(r Request, first int64) (int64, error) {
	position, err := After(r)
	if err != nil || position == "" {
		return first, err
	}
	n, err := strconv.ParseInt(position, 10, 64)
	if err != nil || n < 0 {
		return 0, BadToken()
	}
	return n, nil
}

// BadToken is the error for a token that no page gave.
func BadToken() error {
	return fault.Invalid("page_token is not one that this list returned; leave it out to start from the first page")
}

// Token returns the token for a position.
func Token(position string) string { return base64.RawURLEncoding.EncodeToString([]byte(position)) }

// Cut takes items that were read with a limit of size+1, and returns the page
// and, if there are more, the token that goes on after it.
func Cut[T any](items []T, size int, position func(T) string) ([]T, string) {
	if len(items) <= size {
		return items, ""
	}
	return items[:size], Token(position(items[size-1]))
}

// Of pages a list that is in memory.
func Of[T any](all []T, r Request) ([]T, string, error) {
	offset, err := AfterNumber(r, 0)
	if err != nil {
		return nil, "", err
	}
	start, size := int(min(offset, int64(len(all)))), Size(r.GetPageSize())
	items, next := Cut(all[start:], size, func(T) string { return strconv.Itoa(start + size) })
	return items, next, nil
}

package store

import (
	"fmt"

	"google.golang.org/protobuf/proto"
)

// Record scans a row whose one column is a message in the protobuf wire format.
func Record[T any, P interface {
	*T
	proto.Message
}](row Scanner) (P, error) {
	var data []byte
	if err := row.Scan(&data); err != nil {
		return nil, err
	}
	record := P(new(T))
	if err := proto.Unmarshal(data, record); err != nil {
		return nil, fmt.Errorf("decode a stored record: %w", err)
	}
	return record, nil
}

// After returns a Scanner for the columns of row that follow those read into first.
func After(row Scanner, first ...any) Scanner { return after{row, first} }

type after struct {
	row   Scanner
	first []any
}

func (a after) Scan(dest ...any) error { return a.row.Scan(append(a.first, dest...)...) }

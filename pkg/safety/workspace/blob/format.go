package blob

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
)

// A blob's file has one of two forms. Content of less than a chunk is one sealed
// message, bound to the blob's name. Longer content is chunkedMagic and then sealed
// chunks, each after its length in four bytes. The name, which every read checks,
// is what vouches for their number and order.
const (
	chunkBytes   = 1 << 20
	chunkedMagic = "\xffpalyra chunks 1"
	chunkLabel   = "palyra checkpoint chunk 1"
)

func wholeLabel(sum Sum) []byte { return append([]byte("palyra checkpoint blob 1\x00"), sum[:]...) }

var chunks = sync.Pool{New: func() any { return new([chunkBytes]byte) }}

// eachChunk calls visit at least once. Only the last chunk is short.
func eachChunk(ctx context.Context, r io.Reader, visit func([]byte) error) error {
	buf := chunks.Get().(*[chunkBytes]byte)
	defer chunks.Put(buf)
	for ctx.Err() == nil {
		n, err := io.ReadFull(r, buf[:])
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		if err := visit(buf[:n]); err != nil || n < chunkBytes {
			return err
		}
	}
	return context.Cause(ctx)
}

// seal writes r's content to w in a blob's form, and returns its name.
func (s *Store) seal(ctx context.Context, w io.Writer, r io.Reader) (Sum, error) {
	digest, err := s.Cipher.NewDigest()
	if err != nil {
		return Sum{}, err
	}
	first := true
	err = eachChunk(ctx, r, func(chunk []byte) error {
		digest.Write(chunk)
		whole := first && len(chunk) < chunkBytes
		label := []byte(chunkLabel)
		if whole {
			label = wholeLabel(Sum(digest.Sum(nil)))
		}
		sealed, err := s.Cipher.Seal(label, chunk)
		if err != nil {
			return err
		}
		if !whole {
			var head []byte
			if first {
				head = []byte(chunkedMagic)
			}
			if _, err := w.Write(binary.BigEndian.AppendUint32(head, uint32(len(sealed)))); err != nil {
				return err
			}
		}
		first = false
		_, err = w.Write(sealed)
		return err
	})
	return Sum(digest.Sum(nil)), err
}

// Read writes a blob's content to w. It is exactly what was kept only if Read returns nil.
func (s *Store) Read(ctx context.Context, sum Sum, w io.Writer) error {
	digest, err := s.Cipher.NewDigest()
	if err != nil {
		return err
	}
	emit := func(chunk []byte) error {
		digest.Write(chunk)
		_, err := w.Write(chunk)
		return errors.Join(err, context.Cause(ctx))
	}
	if plain, openErr := os.Open(s.plainPath(sum)); openErr == nil {
		defer plain.Close()
		err = eachChunk(ctx, plain, emit)
	} else {
		err = s.open(sum, emit)
	}
	if err == nil && Sum(digest.Sum(nil)) != sum {
		return ErrDamaged
	}
	return err
}

func (s *Store) open(sum Sum, emit func([]byte) error) error {
	f, err := os.Open(s.path(sum))
	if err != nil {
		return damaged(err)
	}
	defer f.Close()
	r := bufio.NewReader(f)
	if head, _ := r.Peek(len(chunkedMagic)); string(head) != chunkedMagic {
		sealed, err := io.ReadAll(r)
		if err != nil {
			return damaged(err)
		}
		return s.openOne(wholeLabel(sum), sealed, emit)
	}
	_, _ = r.Discard(len(chunkedMagic))
	const mostOverhead = 1 << 10
	buf := make([]byte, chunkBytes+mostOverhead)
	for {
		if _, err := io.ReadFull(r, buf[:4]); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return damaged(err)
		}
		sealed := buf[:min(binary.BigEndian.Uint32(buf), uint32(len(buf)))]
		if _, err := io.ReadFull(r, sealed); err != nil {
			return damaged(err)
		}
		if err := s.openOne([]byte(chunkLabel), sealed, emit); err != nil {
			return err
		}
	}
}

func (s *Store) openOne(label, sealed []byte, emit func([]byte) error) error {
	plain, err := s.Cipher.Open(label, sealed)
	if err != nil {
		return damaged(err)
	}
	return emit(plain)
}

func damaged(err error) error { return fmt.Errorf("%w: %w", ErrDamaged, err) }

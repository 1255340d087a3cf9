package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"connectrpc.com/connect"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/home"
	"github.com/palyra/palyra/pkg/memory/notes"
	"github.com/palyra/palyra/pkg/output"
)

// importBatch is how many lines of JSON go in one request, which the longest texts still fit.
const importBatch = 500

func (c *call) fetchModel(ctx context.Context, retry bool) error {
	stream, err := c.client.Memory().PrepareMemory(ctx, &v1.PrepareMemoryRequest{Retry: retry})
	if err != nil {
		return err
	}
	defer stream.Close()
	bar := progressBar{to: c.p.Err}
	defer bar.end()
	for stream.Receive() {
		bar.label = "Downloading the embedding model, " + output.Bytes(stream.Msg().TotalBytes)
		bar.show(stream.Msg().DoneBytes, stream.Msg().TotalBytes)
	}
	return stream.Err()
}

// offerModel gets the embedding model if it can. Memory works without it.
func (c *call) offerModel(ctx context.Context) {
	if err := c.fetchModel(ctx, false); connect.CodeOf(err) == connect.CodeFailedPrecondition {
		c.p.Err.Linef(output.Yellow, "Note: %s", client.Message(err))
	}
}

func (c *call) awaitIndex(ctx context.Context) (last *v1.ReindexMemoryResponse, _ error) {
	stream, err := c.client.Memory().ReindexMemory(ctx, &v1.ReindexMemoryRequest{})
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	bar := progressBar{to: c.p.Err, label: "Indexing"}
	defer bar.end()
	for stream.Receive() {
		last = stream.Msg()
		bar.show(int64(last.Done), int64(last.Total))
	}
	return last, stream.Err()
}

func reindexMemory(ctx context.Context, c *call) error {
	if err := c.fetchModel(ctx, true); err != nil {
		return err
	}
	last, err := c.awaitIndex(ctx)
	if err != nil {
		return err
	}
	return c.p.Done(last, "Memories indexed: %d.", last.GetDone())
}

// readNotes reads every file before any is stored, so a bad one changes nothing.
func readNotes(ctx context.Context, names []string) (files []notes.File, _ error) {
	for _, name := range names {
		if name == "-" {
			f, err := notes.Read("standard input", os.Stdin)
			if err != nil {
				return nil, err
			}
			f.Whole = false // what was piped in before is not an older version of this
			files = append(files, f)
			continue
		}
		paths, err := notes.Find(ctx, home.ExpandTilde(name))
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			f, err := readNote(path)
			if err != nil {
				return nil, err
			}
			files = append(files, f)
		}
	}
	return files, nil
}

func readNote(path string) (notes.File, error) {
	f, err := os.Open(path)
	if err != nil {
		return notes.File{}, err
	}
	defer f.Close()
	return notes.Read(path, f)
}

// applyFlags lets the command's flags win over what a file says.
func applyFlags(f *notes.File, flags *v1.MemoryItem) {
	f.Whole = f.Whole && flags.Source == "" // several files may share that source
	for _, item := range f.Items {
		item.Source, item.Tags, item.ExpireTime = cmp.Or(flags.Source, item.Source), append(item.Tags, flags.Tags...), cmp.Or(flags.ExpireTime, item.ExpireTime)
		if flags.Scope != 0 || flags.Agent != "" || flags.SessionId != nil {
			item.Scope, item.Agent, item.SessionId = flags.Scope, flags.Agent, flags.SessionId
		}
	}
}

func importMemory(ctx context.Context, c *call) error {
	files, err := readNotes(ctx, c.Args().Slice())
	if err != nil {
		return err
	}
	flags, err := c.memoryItem(ctx)
	if err != nil {
		return err
	}
	total := 0
	for i := range files {
		applyFlags(&files[i], flags)
		total += len(files[i].Items)
	}
	sum, err := c.storeNotes(ctx, files, total)
	if err != nil {
		return err
	}
	c.offerModel(ctx)
	if _, err := c.awaitIndex(ctx); ctx.Err() != nil {
		return exit{exitAborted, "the memories are stored, and indexing goes on in the background"}
	} else if err != nil {
		c.p.Err.Linef(output.Yellow, "Note: %s", client.Message(err))
	}
	return c.p.Done(sum, "Memories added: %d, updated: %d, unchanged: %d, removed: %d.", sum.Added, sum.Updated, sum.Unchanged, sum.Removed)
}

func (c *call) storeNotes(ctx context.Context, files []notes.File, total int) (*v1.IngestMemoryResponse, error) {
	sum, bar := new(v1.IngestMemoryResponse), progressBar{to: c.p.Err, label: "Storing"}
	defer bar.end()
	for _, f := range files {
		size := importBatch
		if f.Whole {
			size = max(len(f.Items), 1)
		}
		for batch := range slices.Chunk(f.Items, size) {
			res, err := c.client.Memory().IngestMemory(ctx, &v1.IngestMemoryRequest{Items: batch, ReplaceSources: f.Whole})
			if err != nil {
				return nil, fmt.Errorf("%s: %w; the %d memories before are stored, and importing again adds no duplicates", f.Path, err, len(sum.Ids))
			}
			sum.Ids, sum.Added, sum.Updated = append(sum.Ids, res.Ids...), sum.Added+res.Added, sum.Updated+res.Updated
			sum.Unchanged, sum.Removed = sum.Unchanged+res.Unchanged, sum.Removed+res.Removed
			if total > importBatch {
				bar.show(int64(len(sum.Ids)), int64(total))
			}
		}
	}
	return sum, nil
}

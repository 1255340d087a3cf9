package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"connectrpc.com/connect"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
	"github.com/palyra/palyra/pkg/ui/cli/notes"
)

// importBatch is how many lines of JSON go in one request, which the longest texts still fit.
const importBatch = 500

func fetchModel(ctx context.Context, c *kit.Call, retry bool) error {
	stream, err := c.Client.Memory().PrepareMemory(ctx, &v1.PrepareMemoryRequest{Retry: retry})
	if err != nil {
		return err
	}
	return kit.ShowDownload(c, "Downloading the embedding model,", stream)
}

// offerModel gets the embedding model if it can. Memory works without it.
func offerModel(ctx context.Context, c *kit.Call) {
	if err := fetchModel(ctx, c, false); connect.CodeOf(err) == connect.CodeFailedPrecondition {
		c.Err.Linef(output.Yellow, "Note: %s", client.Message(err))
	}
}

func awaitIndex(ctx context.Context, c *kit.Call) (last *v1.ReindexMemoryResponse, _ error) {
	stream, err := c.Client.Memory().ReindexMemory(ctx, &v1.ReindexMemoryRequest{})
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	bar := kit.ProgressBar{To: c.Err, Label: "Indexing"}
	defer bar.End()
	for stream.Receive() {
		last = stream.Msg()
		bar.Show(int64(last.Done), int64(last.Total))
	}
	return last, stream.Err()
}

func reindexMemory(ctx context.Context, c *kit.Call) error {
	if err := fetchModel(ctx, c, true); err != nil {
		return err
	}
	last, err := awaitIndex(ctx, c)
	if err != nil {
		return err
	}
	return c.Done(last, "Memories indexed: %d.", last.GetDone())
}

// readNotes reads every file before any is stored, so a bad one changes nothing. It also says what it left out of folders.
func readNotes(ctx context.Context, names []string) (files []notes.File, skipped []string, _ error) {
	for _, name := range names {
		if name == "-" {
			f, err := notes.Read(ctx, "standard input", os.Stdin)
			if err != nil {
				return nil, nil, err
			}
			f.Whole = false // what was piped in before is not an older version of this
			files = append(files, f)
			continue
		}
		paths, others, err := notes.Find(ctx, home.ExpandTilde(name))
		if err != nil {
			return nil, nil, err
		}
		for _, path := range paths {
			f, err := readNote(ctx, path)
			switch {
			case err == nil:
				files = append(files, f)
			case notes.IsDocument(path) && len(paths) > 1 && ctx.Err() == nil: // one locked PDF must not keep a folder out
				skipped = append(skipped, err.Error())
			default:
				return nil, nil, err
			}
		}
		for _, path := range others {
			skipped = append(skipped, path+" is not of a kind that import reads")
		}
	}
	return files, skipped, nil
}

func readNote(ctx context.Context, path string) (notes.File, error) {
	f, err := os.Open(path)
	if err != nil {
		return notes.File{}, err
	}
	defer f.Close()
	return notes.Read(ctx, path, f)
}

func reportSkipped(c *kit.Call, skipped []string) {
	const named = 10
	if len(skipped) > 0 {
		c.Err.Linef(output.Yellow, "Files skipped: %d.", len(skipped))
	}
	for _, why := range skipped[:min(len(skipped), named)] {
		c.Err.Linef(output.Dim, "  %s", why)
	}
	if len(skipped) > named {
		c.Err.Linef(output.Dim, "  and %d more", len(skipped)-named)
	}
}

// applyFlags lets the command's flags win over what a file says.
func applyFlags(f *notes.File, flags *v1.MemoryItem) {
	f.Whole = f.Whole && flags.Source == "" // several files may share that source
	for _, item := range f.Items {
		item.Source, item.Tags, item.ExpireTime = cmp.Or(flags.Source, item.Source), append(item.Tags, flags.Tags...), cmp.Or(flags.ExpireTime, item.ExpireTime)
		if flags.Scope != 0 || flags.Agent != "" || flags.SessionId != nil {
			item.Scope, item.Agent, item.SessionId = flags.Scope, flags.Agent, flags.SessionId
			item.Repository = flags.Repository
		}
	}
}

func importMemory(ctx context.Context, c *kit.Call) error {
	files, skipped, err := readNotes(ctx, c.Args().Slice())
	if err != nil {
		return err
	}
	reportSkipped(c, skipped)
	for _, f := range files {
		if f.Doubt != "" {
			c.Err.Linef(output.Yellow, "%s %s.", f.Path, f.Doubt)
		}
	}
	flags, err := memoryItem(ctx, c)
	if err != nil {
		return err
	}
	total := 0
	for i := range files {
		applyFlags(&files[i], flags)
		total += len(files[i].Items)
	}
	sum, err := storeNotes(ctx, c, files, total)
	if err != nil {
		return err
	}
	offerModel(ctx, c)
	if _, err := awaitIndex(ctx, c); ctx.Err() != nil {
		return kit.Exit{Code: kit.ExitAborted, Message: "the memories are stored, and indexing goes on in the background"}
	} else if err != nil {
		c.Err.Linef(output.Yellow, "Note: %s", client.Message(err))
	}
	return c.Done(sum, "Memories added: %d, updated: %d, unchanged: %d, removed: %d.", sum.Added, sum.Updated, sum.Unchanged, sum.Removed)
}

func storeNotes(ctx context.Context, c *kit.Call, files []notes.File, total int) (*v1.IngestMemoryResponse, error) {
	sum, bar := new(v1.IngestMemoryResponse), kit.ProgressBar{To: c.Err, Label: "Storing"}
	defer bar.End()
	for _, f := range files {
		size := importBatch
		if f.Whole {
			size = max(len(f.Items), 1)
		}
		for batch := range slices.Chunk(f.Items, size) {
			res, err := c.Client.Memory().IngestMemory(ctx, &v1.IngestMemoryRequest{Items: batch, ReplaceSources: f.Whole})
			if err != nil {
				return nil, fmt.Errorf("%s: %w; the %d memories before are stored, and importing again adds no duplicates", f.Path, err, len(sum.Ids))
			}
			sum.Ids, sum.Added, sum.Updated = append(sum.Ids, res.Ids...), sum.Added+res.Added, sum.Updated+res.Updated
			sum.Unchanged, sum.Removed = sum.Unchanged+res.Unchanged, sum.Removed+res.Removed
			if total > importBatch {
				bar.Show(int64(len(sum.Ids)), int64(total))
			}
		}
	}
	return sum, nil
}

package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/palyra/palyra/pkg/base/rootfs"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/store/artifact"
	"github.com/palyra/palyra/pkg/tool"
)

// SendTool returns send_file. It hands a file to send, which returns what to tell the model.
// Policy judges it as a read, since the file goes only where the run's answer does.
func SendTool(send func(ctx context.Context, env *tool.Env, name string, data []byte) (string, error)) tool.Tool {
	about := spec("send_file", "Send the user a file or a picture from the workspace, in their chat.", `"path":{"type":"string"}`, `"path"`)
	return tool.New(about, func(_ context.Context, env *tool.Env, in struct{ Path string }) (*tool.Action, error) {
		p, err := locate(env, in.Path, env.Artifacts)
		if err != nil {
			return nil, err
		}
		run := func(ctx context.Context, _ effect.Permit, _ io.Writer) (tool.Result, error) {
			data, _, err := p.read(artifact.MaxBytes)
			switch {
			case errors.Is(err, rootfs.ErrTooLarge):
				return tool.Result{}, fmt.Errorf("%s is over %d MiB (artifact.MaxBytes): send a smaller file", p.name, artifact.MaxBytes>>20)
			case err != nil:
				return tool.Result{}, p.explain(err)
			case len(data) == 0:
				return tool.Result{}, fmt.Errorf("%s is empty", p.name)
			}
			said, err := send(ctx, env, filepath.Base(p.name), data)
			return tool.Result{Text: said}, err
		}
		return &tool.Action{Title: p.name, Kind: tool.Other, Effects: effect.Effects{Reads: []string{p.abs}, Internal: true}, Run: run}, nil
	})
}

package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/palyra/palyra/pkg/model/llama"
	"github.com/palyra/palyra/pkg/store/config"
)

const (
	defaultLocalModel  = "Qwen/Qwen3-4B-GGUF:Q4_K_M"
	defaultLocalWindow = 16384
)

// localModel is a model that Palyra serves with a llama-server of its own.
type localModel struct {
	target target // without its address and key, which are the running server's
	spec   llama.Spec
}

func (s *resolver) local(v vendor, id string, profile config.Profile) (backend, error) {
	id = cmp.Or(id, s.config.Local.Model, defaultLocalModel)
	program, err := llama.Find(s.setting("PATH"))
	if err != nil {
		return nil, fmt.Errorf("%w local/%s: %w", ErrUnknownModel, id, err)
	}
	file, err := s.localFile(id)
	if err != nil {
		return nil, err
	}
	info := Info{ContextWindow: cmp.Or(s.config.Local.ContextWindow, defaultLocalWindow), Price: &Price{}}.
		with(s.config.Models["local"]).with(s.config.Models["local/"+id])
	t := newTarget(endpoint{router: s.Router, vendor: v, protocol: chat{}}, id, info, profile)
	general, own := s.config.Models["local"], s.config.Models["local/"+id]
	t.configured = config.ModelInfo{
		ContextWindow: info.ContextWindow,
		Images:        cmp.Or(own.Images, general.Images),
		ToolsInPrompt: cmp.Or(own.ToolsInPrompt, general.ToolsInPrompt),
	}
	return &localModel{
		target: *t,
		spec:   llama.Spec{Program: program, File: file, Window: info.ContextWindow, Path: s.setting("PATH"), Settings: s.config.Local},
	}, nil
}

// localFile finds the GGUF file that id names.
func (s *resolver) localFile(id string) (string, error) {
	if rest, ok := strings.CutPrefix(id, "~/"); ok && s.daemonEnv("HOME") != "" {
		id = filepath.Join(s.daemonEnv("HOME"), rest)
	}
	if filepath.IsAbs(id) {
		if !isFile(id) {
			return "", fmt.Errorf("%w: there is no file %s: check the path", ErrUnknownModel, id)
		}
		return id, nil
	}
	name, err := parseHubName(id)
	if err != nil {
		return "", err
	}
	if file := name.File(s.cfg.Dir); isFile(file) {
		return file, nil
	}
	if !s.mayDiscover() {
		return "", errDownloadsOff(id)
	}
	needed := &DownloadNeededError{Name: id}
	if !s.offline {
		ctx, cancel := context.WithTimeout(s.ctx, probeTimeout)
		defer cancel()
		found, err := s.findOnHub(ctx, name)
		if errors.Is(err, ErrUnknownModel) {
			return "", err
		}
		needed.Bytes = found.Size
	}
	return "", needed
}

func isFile(path string) bool {
	stat, err := os.Stat(path)
	return err == nil && stat.Mode().IsRegular()
}

func (m *localModel) describe() (string, Info) { return m.target.describe() }

func (m *localModel) inspect(ctx context.Context, emit func(Event)) *Error {
	if m.target.unasked() == "" {
		return nil
	}
	return m.serve(ctx, emit, func(ctx context.Context, t *target) *Error { return t.inspect(ctx, emit) })
}

func (m *localModel) generate(ctx context.Context, req Request, emit func(Event)) (resp *Response, _ *Error) {
	failure := m.serve(ctx, emit, func(ctx context.Context, t *target) (failure *Error) {
		resp, failure = t.generate(ctx, req, emit)
		return failure
	})
	return resp, failure
}

// serve calls use with a running server, and once more if that server dies.
func (m *localModel) serve(ctx context.Context, emit func(Event), use func(context.Context, *target) *Error) *Error {
	t := m.target
	for restarted := false; ; restarted = true {
		server, err := m.acquire(ctx, emit)
		if err != nil && ctx.Err() != nil {
			return stopped(ctx, Usage{})
		}
		if err != nil {
			return permanent(Unavailable, "%s: %v", t.name, err)
		}
		t.base, t.key = server.Base, server.Key

		// The call ends with the server's life, so that no retry goes to a port that it has given up.
		while, cancel := context.WithCancel(ctx)
		forget := context.AfterFunc(server.Life(), cancel)
		failure := use(while, &t)
		forget()
		cancel()
		t.router.llama.Release(server)

		if failure == nil || ctx.Err() != nil || server.Life().Err() == nil {
			return failure
		}
		failure = &Error{Kind: Unavailable, Message: t.name + ": " + server.ExitError().Error(), Spent: failure.Spent}
		if restarted {
			return failure
		}
		emit(Event{Kind: RetryEvent, Text: failure.Message + ". Starting it again.", Spent: failure.Spent})
	}
}

// acquire returns a server that is ready. The caller must release it.
func (m *localModel) acquire(ctx context.Context, emit func(Event)) (*llama.Server, error) {
	pool := m.target.router.llama
	server, started, err := pool.Acquire(m.spec)
	if err != nil {
		return nil, err
	}
	if started {
		emit(Event{Kind: NoticeEvent, Text: "Starting llama-server with " + filepath.Base(m.spec.File) + "."})
	}
	if err := server.Ready(ctx); err != nil {
		pool.Release(server)
		return nil, err
	}
	return server, nil
}

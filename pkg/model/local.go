package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/palyra/palyra/pkg/config"
)

const (
	defaultLocalModel  = "Qwen/Qwen3-4B-GGUF:Q4_K_M"
	defaultLocalWindow = 16384
)

// localModel is a model that Palyra serves with a llama-server of its own.
type localModel struct {
	target target // without its address and key, which are the running server's
	spec   llamaSpec
}

func (s *resolver) local(v vendor, id string, profile config.Profile) (backend, error) {
	id = cmp.Or(id, s.config.Local.Model, defaultLocalModel)
	program, err := findLlama(s.setting("PATH"))
	if err != nil {
		return nil, fmt.Errorf("%w local/%s: %w", ErrUnknownModel, id, err)
	}
	file, err := s.localFile(id)
	if err != nil {
		return nil, err
	}
	info := Info{ContextWindow: cmp.Or(s.config.Local.ContextWindow, defaultLocalWindow), Price: &Price{}}.
		with(s.config.Models["local"]).with(s.config.Models["local/"+id])
	return &localModel{
		target: *newTarget(endpoint{router: s.Router, vendor: v, protocol: chat{}}, id, info, profile),
		spec:   llamaSpec{program: program, file: file, window: info.ContextWindow, path: s.setting("PATH"), settings: s.config.Local},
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
	if file := name.file(s.cfg.Dir); isFile(file) {
		return file, nil
	}
	if !s.mayDiscover() {
		return "", errDownloadsOff(id)
	}
	needed := &DownloadNeededError{Name: id}
	if !s.offline {
		ctx, cancel := context.WithTimeout(s.ctx, probeTimeout)
		defer cancel()
		found, err := s.hub().find(ctx, name)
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

// findLlama passes over relative entries of PATH, which mean nothing to a daemon.
func findLlama(path string) (string, error) {
	for _, dir := range filepath.SplitList(path) {
		if program, err := exec.LookPath(filepath.Join(dir, "llama-server")); err == nil && filepath.IsAbs(dir) {
			return program, nil
		}
	}
	return "", errors.New("llama-server is not on PATH: install llama.cpp")
}

func (m *localModel) describe() (string, Info) { return m.target.describe() }

func (m *localModel) generate(ctx context.Context, req Request, emit func(Event)) (*Response, *Error) {
	t := m.target
	for restarted := false; ; restarted = true {
		server, err := t.router.llama.acquire(ctx, t.router, m.spec, emit)
		if err != nil && ctx.Err() != nil {
			return nil, stopped(ctx, Usage{})
		}
		if err != nil {
			return nil, permanent(Unavailable, "%s: %v", t.name, err)
		}
		t.base, t.key = server.base, server.key
		resp, failure := server.call(ctx, &t, req, emit)
		t.router.llama.release(server)
		if failure == nil || ctx.Err() != nil || server.life.Err() == nil {
			return resp, failure
		}
		failure = &Error{Kind: Unavailable, Message: t.name + ": " + server.exitError().Error(), Spent: failure.Spent}
		if restarted {
			return nil, failure
		}
		emit(Event{Kind: RetryEvent, Text: failure.Message + ". Starting it again.", Spent: failure.Spent})
	}
}

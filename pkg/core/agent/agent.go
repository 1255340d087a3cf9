// Package agent keeps the agents in agents.toml, and which session has which.
package agent

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/store/tomlfile"
)

// FallbackKey is the key of the built-in agent, which serves when there is no
// default. A table of that name in agents.toml takes its place.
const FallbackKey = "default"

type file struct {
	Default string           `toml:"default"`
	Agents  map[string]table `toml:"agents"`
}

type table struct {
	ID             string        `toml:"id"`
	Name           string        `toml:"name"`
	Instructions   string        `toml:"instructions"`
	Model          string        `toml:"model"`
	WorkspaceRoots []string      `toml:"workspace_roots"`
	Tools          []string      `toml:"tools"`
	ApprovalMode   string        `toml:"approval_mode"`
	Budget         config.Budget `toml:"budget"`
}

// Registry is agents.toml, read again whenever it changes.
type Registry struct{ file *tomlfile.Live[file] }

// Open reads the file at path.
func Open(path string) (*Registry, error) {
	live, err := tomlfile.Open(path, check)
	return &Registry{live}, err
}

// Err returns what is wrong with the file, whose last good content is in use.
func (r *Registry) Err() error { return r.file.Err() }

func check(f *file) (found []tomlfile.Problem) {
	add := func(message string, key ...string) {
		found = append(found, tomlfile.Problem{Key: key, Message: message})
	}
	if f.Default != "" && f.find(f.Default) == nil {
		add(fmt.Sprintf("there is no agent %q; name one of the [agents.KEY] tables", f.Default), "default")
	}
	owners := map[ids.ID]string{}
	for _, key := range slices.Sorted(maps.Keys(f.Agents)) {
		t := f.Agents[key]
		if !tomlfile.IsBare(key) {
			add("an agent's key may hold only letters, digits, - and _; put other text in its name", "agents", key)
		}
		if _, err := ids.Parse(t.ID); t.ID != "" && err != nil {
			add(err.Error(), "agents", key, "id")
		} else if other, taken := owners[t.id(key)]; taken {
			add(fmt.Sprintf("the agent %s has the same id; remove this line from the copy", other), "agents", key, "id")
		}
		owners[t.id(key)] = key
		if t.ApprovalMode != "" && ParseMode(t.ApprovalMode) == v1.ApprovalMode_APPROVAL_MODE_UNSPECIFIED {
			add(fmt.Sprintf("%q is not one of %s", t.ApprovalMode, strings.Join(config.ApprovalModes(), ", ")), "agents", key, "approval_mode")
		}
		for _, root := range t.WorkspaceRoots {
			if !filepath.IsAbs(home.ExpandTilde(root)) {
				add(fmt.Sprintf("%q is not an absolute path; start it with / or ~/", root), "agents", key, "workspace_roots")
			}
		}
		if name := t.Budget.Negative(); name != "" {
			add("must not be negative; zero is no limit", "agents", key, "budget", name)
		}
	}
	return found
}

// id returns the table's id. One written by hand needs none: its key gives it one.
func (t table) id(key string) ids.ID {
	if id, err := ids.Parse(cmp.Or(t.ID, key)); err == nil {
		return id
	}
	sum := sha256.Sum256([]byte("palyra agent " + key))
	id, _ := ids.Parse(hex.EncodeToString(sum[:16]))
	return id
}

// ParseMode returns the approval mode that a word in a file names.
func ParseMode(word string) v1.ApprovalMode {
	return v1.ApprovalMode(v1.ApprovalMode_value["APPROVAL_MODE_"+strings.ToUpper(word)])
}

// ModeWord undoes ParseMode.
func ModeWord(mode v1.ApprovalMode) string {
	return strings.ToLower(strings.TrimPrefix(mode.String(), "APPROVAL_MODE_"))
}

func (f *file) record(key string) *v1.AgentRecord {
	t, inFile := f.Agents[key]
	if !inFile {
		t = helpers[key]
	}
	a := &v1.AgentRecord{
		Id: t.id(key).Proto(), Key: key, Name: cmp.Or(t.Name, key), Instructions: t.Instructions, Model: t.Model,
		Tools: t.Tools, ApprovalMode: ParseMode(t.ApprovalMode),
	}
	for _, root := range t.WorkspaceRoots {
		a.WorkspaceRoots = append(a.WorkspaceRoots, filepath.Clean(home.ExpandTilde(root)))
	}
	if b := t.Budget; b != (config.Budget{}) {
		a.Budget = &v1.Budget{RunTokens: b.RunTokens, RunUsd: b.RunUSD, DayTokens: b.DayTokens, DayUsd: b.DayUSD}
	}
	return a
}

// find returns the agent with a key, an id or a name, or nil.
func (f *file) find(name string) *v1.AgentRecord {
	if _, ok := f.Agents[name]; ok {
		return f.record(name)
	}
	id, _ := ids.Parse(name)
	for _, key := range slices.Sorted(maps.Keys(f.Agents)) {
		if t := f.Agents[key]; t.id(key) == id || strings.EqualFold(key, name) || name != "" && strings.EqualFold(t.Name, name) {
			return f.record(key)
		}
	}
	for _, key := range []string{FallbackKey, ExploreKey, ReviewKey} {
		if name == key || id == (table{}).id(key) {
			return f.record(key)
		}
	}
	return nil
}

// Get returns the agent with a key, an id or a name.
func (r *Registry) Get(name string) (*v1.AgentRecord, error) {
	f := r.file.Get()
	a := f.find(name)
	if a == nil {
		return nil, fault.NotFound("there is no agent %.80q; `palyra agents list` shows them", name)
	}
	a.Default = f.Default != "" && f.find(f.Default).Key == a.Key
	return a, nil
}

// List returns the agents in the file, by key.
func (r *Registry) List() []*v1.AgentRecord {
	var all []*v1.AgentRecord
	for _, key := range slices.Sorted(maps.Keys(r.file.Get().Agents)) {
		if a, err := r.Get(key); err == nil {
			all = append(all, a)
		}
	}
	return all
}

package run

import (
	"slices"

	"github.com/palyra/palyra/pkg/base/callerenv"
	"github.com/palyra/palyra/pkg/base/ids"
)

// onlyForCommands reports whether a variable travels only because sandbox.env names it. Nothing says
// whether it is a secret, so it is neither stored nor masked.
func (k *keyring) onlyForCommands(name string) bool {
	return !callerenv.Travels(name) && slices.Contains(k.cfg.Settings.Get().Sandbox.Env, name)
}

// variables returns those of a run's caller, for the sandbox to choose from. They can pick the code
// that an approved command runs, so they count only from a caller who may approve.
func (k *keyring) variables(r *record) map[string]string {
	variables := map[string]string{"PWD": r.stored.Request.Workspace}
	root, err := load(k.cfg.DB, ids.Of(r.stored.RootRunId))
	if err != nil || !root.stored.MayApprove {
		return variables
	}
	env, _ := k.modelEnv(r)
	for name, value := range env {
		if callerenv.ForCommands(name) || k.onlyForCommands(name) {
			variables[name] = value
		}
	}
	return variables
}

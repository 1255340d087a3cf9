package model

import (
	"context"
	"strings"

	"github.com/palyra/palyra/pkg/base/callerenv"
)

// ResolveLasting returns the error that Resolve would give in a daemon that was started at login,
// which has the config and the stored credentials, and none of a shell's keys, addresses or choice of model.
func (r *Router) ResolveLasting(ctx context.Context, name string) error {
	cfg := r.cfg
	cfg.Getenv = func(name string) string {
		if callerenv.IsKey(name) || strings.HasSuffix(name, "_BASE_URL") || name == "PALYRA_MODEL" {
			return ""
		}
		return r.cfg.Getenv(name)
	}
	bare := NewRouter(cfg)
	defer bare.Close()
	_, err := bare.Resolve(ctx, name, nil)
	return err
}

// Variables returns the names of the variables that hold a provider's key and its address, or "" if there is no such provider.
func (r *Router) Variables(provider string) (key, address string) {
	v, found := findVendor(r.resolver(context.Background(), nil).vendors, provider)
	if !found {
		return "", ""
	}
	return v.keyVar(), v.urlVar()
}

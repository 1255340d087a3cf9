package model

import (
	"strings"

	"github.com/palyra/palyra/pkg/store/config"
)

// Family returns the name under which a provider's credentials are stored,
// which its aliases share, and whether there is such a provider.
func Family(cfg *config.Config, provider string) (string, bool) {
	for _, v := range vendors(cfg) {
		if strings.EqualFold(v.Name, provider) {
			return v.family(), true
		}
	}
	return "", false
}

package sandbox

import (
	"fmt"
	"strings"
)

// AppArmorProfile returns the profile with which a binary gets the full level where AppArmor
// keeps namespaces from it, as on Ubuntu 24.04. It grants that and restricts nothing.
func AppArmorProfile(binary string) string {
	const special = `\"*?[]{}^`
	var path strings.Builder
	for _, r := range binary {
		if strings.ContainsRune(special, r) {
			path.WriteByte('\\')
		}
		path.WriteRune(r)
	}
	return fmt.Sprintf("abi <abi/4.0>,\ninclude <tunables/global>\nprofile palyra \"%s\" flags=(unconfined) {\n  userns,\n}", path.String())
}

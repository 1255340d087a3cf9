package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/palyra/palyra/pkg/base/disk"
)

// homeSecretNames are where programs keep credentials under the home folder.
// Commands read an allow-list, so this matters only where a workspace, a PATH
// entry or a setting would open one of them.
const homeSecretNames = `.ssh .gnupg .aws .azure .kube .docker .password-store .netrc .git-credentials
	.npmrc .pypirc .pgpass .vault-token .config/gcloud .config/gh .config/git/credentials .config/op
	.config/rclone .config/google-chrome .config/chromium .mozilla .local/share/keyrings Library/Keychains
	.cargo/credentials .cargo/credentials.toml .gem/credentials .m2/settings.xml .gradle/gradle.properties
	.terraform.d/credentials.tfrc.json .local/share/uv/credentials .bash_history .zsh_history`

func homeSecrets(home string) []string {
	paths := under(home, homeSecretNames)
	for i, path := range paths {
		paths[i] = disk.Resolve(path)
	}
	return paths
}

// systemSecrets lists what in /etc is not for every user to read. File modes
// would keep it from anyone but root, who owns it.
func systemSecrets() []string {
	if os.Geteuid() != 0 {
		return nil
	}
	var paths []string
	_ = filepath.WalkDir("/etc", func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.Type()&fs.ModeSymlink != 0 {
			return nil
		}
		if info, err := d.Info(); err != nil || info.Mode()&0o004 != 0 {
			return nil
		}
		paths = append(paths, path)
		if d.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	return paths
}

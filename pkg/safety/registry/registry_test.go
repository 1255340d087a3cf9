package registry

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func homeWith(t *testing.T, files map[string]string) Source {
	from := Source{Home: t.TempDir(), Getenv: func(string) string { return "" }}
	for name, content := range files {
		path := filepath.Join(from.Home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return from
}

func TestTheUsersMirrorsAreOpenedWithoutTheirCredentials(t *testing.T) {
	from := homeWith(t, map[string]string{
		".npmrc":               "\ufeffregistry = https://me:hunter2@npm.test/\r\n@a:registry=\"https://scope.test:8443\"\r\n//npm.test/:_authToken=hunter2\r\n;registry=https://old.test",
		".config/pip/pip.conf": "[global]\nextra-index-url =\n  https://pip.test/simple\n  https://me:hunter2@pip2.test/simple\n",
		".config/go/env":       "GOPROXY=go.test|direct\n",
		".cargo/config.toml":   "[source.crates-io]\nreplace-with = 'm'\n[source.m]\nregistry = 'sparse+https://cargo.test/'\n[registries.g]\nindex = 'https://git.test/index'\n",
		".m2/settings.xml":     "<settings><mirrors><mirror><id>m</id><mirrorOf>*</mirrorOf><url>https://maven.test/</url></mirror></mirrors></settings>",
		".gemrc":               ":sources:\n- https://gem.test/\n",
	})
	s := Read(from)
	for destination, want := range map[string]bool{
		"npm.test:443": true, "scope.test:8443": true, "pip.test:443": true, "pip2.test:443": true, "go.test:443": true, "cargo.test:443": true,
		"maven.test:443": true, "gem.test:443": true, "pypi.org:443": true, "pypi.org:22": false, "old.test:443": false, "git.test:443": false,
	} {
		if s.Has(destination) != want {
			t.Errorf("%s: got %v", destination, !want)
		}
	}
	if given := fmt.Sprintf("%s", s.Setup(from, Layout{Tied: func(string) bool { return true }})); strings.Contains(given, "hunter2") {
		t.Error("commands get a password")
	}
	if from.Writable = []string{from.Home}; Read(from).Has("npm.test:443") {
		t.Error("a file that commands can write opened a host")
	}
}

func FuzzNoMirrorKeepsItsPassword(f *testing.F) {
	f.Add("sparse+https://", "a.test/x?token=1")
	f.Fuzz(func(t *testing.T, scheme, rest string) {
		const password = "hunter2"
		s := &Settings{mirrors: map[string]bool{}}
		line := pairs("k = " + scheme + "me:" + password + "@" + rest)["k"]
		if got := s.mirror(line); strings.HasSuffix(scheme, "://") && strings.Count(scheme, "/") == 2 && strings.Contains(got, password) && !strings.Contains(scheme+rest, password) {
			t.Errorf("%q became %q", line, got)
		}
	})
}

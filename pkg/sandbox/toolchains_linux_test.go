package sandbox

import (
	"os"
	"testing"
)

// The real toolchains run from wherever this machine has them, its user's home folder too.
func TestToolchainsWorkUnprompted(t *testing.T) {
	if os.Getenv("PALYRA_TEST_ALL") != "1" {
		t.Skip("the toolchains start with cold caches; set PALYRA_TEST_ALL=1")
	}
	atLevels(t, func(t *testing.T, f *fixture) {
		f.cfg.Home, _ = os.UserHomeDir()
		f.path = os.Getenv("PATH")
		f.needs("go", "npm", "pytest")

		f.write("package.json", `{"scripts": {"test": "node --test a.test.js"}}`)
		f.write("a.test.js", `require("node:test")("spawns", () => { require("node:child_process").execSync("true") })`)
		f.works("npm test", "pass 1")

		f.write("test_a.py", "def test_a(tmp_path):\n    (tmp_path / 'f').write_text('x')\n")
		f.works("pytest -q", "1 passed")

		f.write("go.mod", "module a\n\ngo 1.22\n")
		f.write("a_test.go", "package a\nimport \"testing\"\nfunc TestA(t *testing.T) { t.TempDir() }")
		if f.level == Full {
			f.write("b_test.go", `package a
import ("net/http"; "net/http/httptest"; "testing")
func TestB(t *testing.T) {
	s := httptest.NewServer(http.NotFoundHandler())
	defer s.Close()
	if _, err := http.Get(s.URL); err != nil { t.Fatal(err) }
}`)
		}
		f.works("CGO_ENABLED=0 go test -vet=off -gcflags='all=-N -l' .", "ok")
	}, Basic, Full)
}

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
	t.Parallel()
	f := newFixture(t, Full)
	f.cfg.Home, _ = os.UserHomeDir()
	f.path = os.Getenv("PATH")
	f.needs("go", "npm", "pytest")

	f.write("package.json", `{"scripts": {"test": "node --test a.test.js"}}`)
	f.write("a.test.js", `require("node:test")("spawns", () => { require("node:child_process").execSync("true") })`)
	f.write("test_a.py", "def test_a(tmp_path):\n    (tmp_path / 'f').write_text('x')\n")
	f.write("go.mod", "module a\n\ngo 1.22\n")
	f.write("a_test.go", `package a
import ("net/http"; "net/http/httptest"; "testing")
func TestFiles(t *testing.T) { t.TempDir() }
func TestServer(t *testing.T) {
	s := httptest.NewServer(http.NotFoundHandler())
	defer s.Close()
	if _, err := http.Get(s.URL); err != nil { t.Fatal(err) }
}`)
	// One workspace serves both levels, so that the standard library is built once.
	for level, goTests := range map[Level]string{Full: "Files|Server", Basic: "Files"} {
		*f.settings.Namespaces = level == Full
		f.works("echo $PALYRA_SANDBOX", level.String())
		f.works("npm test", "pass 1")
		f.works("pytest -q", "1 passed")
		f.works("CGO_ENABLED=0 go test -count=1 -vet=off -gcflags='all=-N -l' -run '"+goTests+"' .", "ok")
	}
}

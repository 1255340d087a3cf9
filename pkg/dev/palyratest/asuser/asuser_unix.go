//go:build unix

// Package asuser runs tests again without root, who passes every check of a file's mode.
package asuser

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// Lacks skips a test that needs something, or under PALYRA_TEST_ALL=1 fails it.
func Lacks(tb testing.TB, what string) {
	tb.Helper()
	if os.Getenv("PALYRA_TEST_ALL") == "1" {
		tb.Fatal("this test needs " + what)
	}
	tb.Skip("this test needs " + what)
}

// Again runs the tests of this binary that match a pattern as an ordinary user, with more variables.
func Again(t *testing.T, pattern string, env ...string) {
	if os.Geteuid() != 0 {
		t.Skip("the tests already run as an ordinary user")
	}
	t.Parallel()
	const nobody = 65534
	dir, err := os.MkdirTemp("", "user")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	if err := os.Chown(dir, nobody, nobody); err != nil {
		Lacks(t, "a second user: "+err.Error())
	}
	exe, _ := os.Executable()
	Copy(t, exe, dir+"/test")
	cmd := exec.CommandContext(t.Context(), dir+"/test", "-test.timeout=9m", "-test.run="+pattern)
	if testing.Short() {
		cmd.Args = append(cmd.Args, "-test.short")
	}
	cmd.Dir = dir
	cmd.Env = append(append(os.Environ(), "HOME="+dir, "TMPDIR="+dir, "GOCOVERDIR="+dir), env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

// Copy copies a program. It uses cp, since a file that this process had open for
// writing may still be open in a child, and then cannot be run.
func Copy(t *testing.T, from, to string) {
	if out, err := exec.Command("cp", from, to).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

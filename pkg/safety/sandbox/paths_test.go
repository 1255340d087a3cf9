package sandbox

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestSeatbeltProfile(t *testing.T) {
	const work = `/w/a") (allow default) ("`
	args := seatbelt(&plan{Read: []string{"/usr"}, Write: []string{work}, Tmp: "/c/tmp", Freeze: []string{work + "/.git"}, Mask: []string{work + "/x/.env"}}, "")
	want := []string{"-D", "P0=/usr", "-D", "P1=/c/tmp", "-D", "P2=" + work, "-D", "P3=" + work + "/.git", "-D", "P4=" + work + "/x/.env",
		"-D", "F0=" + work, "-D", "F1=" + work + "/x", "-p",
		seatbeltBase + `(allow file-read* (subpath (param "P0")))
(allow file-read* file-write* (subpath (param "P1")))
(allow file-read* file-write* (subpath (param "P2")))
(deny file-write* (subpath (param "P3")))
(deny file-read* file-write* (subpath (param "P4")))
(deny file-write-unlink (literal (param "F0")))
(deny file-write-unlink (literal (param "F1")))
`}
	if !slices.Equal(args, want) {
		t.Errorf("got %q\nwant %q", args, want)
	}
	if !strings.Contains(seatbeltBase, "(deny default)") || strings.Contains(seatbeltBase, "network") {
		t.Error("the profile must deny by default, and allow no network")
	}
}

func TestSeatbeltShowsNoOtherProcessAndNoUserData(t *testing.T) {
	for _, open := range []string{"kern.proc", `(subpath "/System")`, "/System/Volumes/Data", `"kern.")`} {
		if strings.Contains(seatbeltBase, open) {
			t.Errorf("the profile has %s", open)
		}
	}
	for line := range strings.Lines(seatbeltBase) {
		if strings.Contains(line, "sysctl-") && !strings.Contains(line, "(sysctl-name") {
			t.Errorf("sysctls are allowed with no name: %s", line)
		}
	}
	deny, allow := strings.Index(seatbeltBase, "(deny process-info*)"), strings.Index(seatbeltBase, "process-info* (target same-sandbox)")
	if deny < 0 || allow < deny || strings.Count(seatbeltBase, "(") != strings.Count(seatbeltBase, ")") {
		t.Error("the profile must be well formed, and deny process-info before it allows that within the sandbox")
	}
	if args := seatbelt(new(plan), "/Tools/X.app/Contents/Developer"); !slices.Contains(args, "P1=/Tools/X.app") {
		t.Errorf("the selected Xcode is not readable: %q", args[:len(args)-1])
	}
}

func FuzzGitConfigFilter(f *testing.F) {
	for _, seed := range []string{"[user]\nname = a", "[include]\npath = config", "[", "[core] [http]", "[ user]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		const secret = "extraheader = hunter2"
		home := t.TempDir()
		if err := os.WriteFile(home+"/.gitconfig", []byte(text+"\n[http]\n"+secret), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := copyGitConfig(home, home); err != nil {
			t.Fatal(err)
		}
		if got, _ := os.ReadFile(home + "/config"); strings.Count(string(got), secret) > strings.Count(text, secret) {
			t.Errorf("the copy has the secret: %q", got)
		}
	})
}

package sandbox

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestSeatbeltProfile(t *testing.T) {
	const work = `/w/a") (allow default) ("`
	args := seatbelt(&plan{Read: []string{"/usr"}, Write: []string{work}, Tmp: "/c/tmp", Freeze: []string{work + "/.git"}, Mask: []string{work + "/x/.env"}})
	want := []string{"-D", "P0=/usr", "-D", "P1=/c/tmp", "-D", "P2=" + work, "-D", "P3=" + work + "/.git", "-D", "P4=" + work + "/x/.env", "-p",
		seatbeltBase + `(allow file-read* (subpath (param "P0")))
(allow file-read* file-write* (subpath (param "P1")))
(allow file-read* file-write* (subpath (param "P2")))
(deny file-write* (subpath (param "P3")))
(deny file-read* file-write* (subpath (param "P4")))
`}
	if !slices.Equal(args, want) {
		t.Errorf("got %q\nwant %q", args, want)
	}
	if !strings.Contains(seatbeltBase, "(deny default)") || strings.Contains(seatbeltBase, "network") {
		t.Error("the profile must deny by default, and allow no network")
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

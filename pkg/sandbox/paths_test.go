package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestSensitiveNames(t *testing.T) {
	for _, c := range []struct {
		name    string
		is      func(string) bool
		yes, no string
	}{
		{"IsCredential", IsCredential, ".env .ENV a/.env.local prod.env id_rsa tls/server.key key.pem deploy.pem .aws/config testdata/.env",
			".env.example env.go .envrc id_rsa.pub id_rsa_test.go cert.pem testdata/key.pem keys.go"},
		{"RunsLater", RunsLater, ".git .git/config a/.GIT/hooks/x .husky/pre-commit .envrc .vscode/tasks.json",
			".gitignore .github/x.yml a.git/x .vscode/extensions.json Makefile"},
	} {
		for _, path := range strings.Fields(c.yes + " " + c.no) {
			if got, want := c.is("/w/"+path), slices.Contains(strings.Fields(c.yes), path); got != want {
				t.Errorf("%s(%s) = %v, want %v", c.name, path, got, want)
			}
		}
	}
}

func TestResolveFollowsLinksToWhatIsMissing(t *testing.T) {
	dir := Resolve(t.TempDir())
	if err := os.MkdirAll(dir+"/a/b", 0o700); err != nil {
		t.Fatal(err)
	}
	for link, target := range map[string]string{"deep": "a/b", "dangling": "deep/new", "loop": "loop/x", "self": "self", "sly": "gone/../sly/x"} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Skip(err)
		}
	}
	for path, want := range map[string]string{"deep/../x": "a/x", "dangling": "a/b/new", "gone/x": "gone/x", "loop": "loop", "self": "self", "sly": "sly"} {
		if got := Resolve(dir + "/" + path); !Within(filepath.Join(dir, want), got) {
			t.Errorf("%s leads to %s, want %s", path, got, want)
		}
	}
}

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

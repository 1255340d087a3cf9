// Release builds the archives of a release and their checksums. One commit and
// one version of Go give the same bytes, whoever builds them and where.
//
//	go run ./pkg/dev/release [-version V] [-out FOLDER] [OS/ARCH...]
package main

import (
	"cmp"
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/palyra/palyra/pkg/base/build"
)

func main() {
	log.SetFlags(0)
	version := flag.String("version", build.Version, "the version to stamp")
	out := flag.String("out", ".build/release", "the folder for the archives")
	flag.Parse()
	targets := flag.Args()
	if len(targets) == 0 {
		targets = []string{"darwin/amd64", "darwin/arm64", "linux/amd64", "linux/arm64"}
	}
	if err := release(strings.TrimPrefix(cmp.Or(*version, build.Version), "v"), *out, targets); err != nil {
		log.Fatalf("release: %v", err)
	}
}

func release(version, out string, targets []string) error {
	if !regexp.MustCompile(`^\d+\.\d+\.\d+(-[0-9A-Za-z.]+)?$`).MatchString(version) {
		return fmt.Errorf("%q is not a version like 0.1.0 or 0.2.0-rc.1", version)
	}
	when, err := commitTime()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var sums strings.Builder
	for _, target := range targets {
		files, err := contents(target, version)
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		name := "palyra_" + version + "_" + strings.ReplaceAll(target, "/", "_")
		archive, err := pack(name, files, when)
		if err == nil {
			err = os.WriteFile(filepath.Join(out, name+".tar.gz"), archive, 0o644)
		}
		if err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s.tar.gz\n", sha256.Sum256(archive), name)
		log.Printf("%s.tar.gz: %.1f MB", filepath.Join(out, name), float64(len(archive))/1e6)
	}
	return os.WriteFile(filepath.Join(out, "checksums.txt"), []byte(sums.String()), 0o644)
}

// commitTime is the time of every file in an archive.
func commitTime() (time.Time, error) {
	stamp := os.Getenv("SOURCE_DATE_EPOCH")
	if stamp == "" {
		out, _ := exec.Command("git", "log", "-1", "--format=%ct").Output()
		stamp = strings.TrimSpace(string(out))
	}
	seconds, err := strconv.ParseInt(stamp, 10, 64)
	if err != nil {
		return time.Time{}, fmt.Errorf("the commit's time is unknown; run this in a clone, or set SOURCE_DATE_EPOCH: %w", err)
	}
	return time.Unix(seconds, 0), nil
}

// goFor runs the go command for a target, with none of the caller's settings that change its output.
func goFor(target string, args ...string) (string, error) {
	system, arch, _ := strings.Cut(target, "/")
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "GOOS="+system, "GOARCH="+arch, "CGO_ENABLED=0", "GOAMD64=v1", "GOARM64=v8.0", "GOFLAGS=-buildvcs=false", "GOEXPERIMENT=", "GOWORK=off")
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w", args[0], err)
	}
	return strings.TrimSpace(string(out)), nil
}

// contents returns the files of a target's archive, by their names in it.
func contents(target, version string) (map[string][]byte, error) {
	dir, err := os.MkdirTemp("", "palyra-release-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, program)
	// With text/template out of the help, the linker can drop the methods that nothing calls.
	stamp := "-ldflags=-s -w -X github.com/palyra/palyra/pkg/base/build.Version=" + version
	if _, err := goFor(target, "build", "-tags=urfave_cli_no_template", "-trimpath", stamp, "-o", binary, "."); err != nil {
		return nil, err
	}
	sources := map[string]string{
		program: binary, "README.md": "README.md", "completions/palyra.bash": "pkg/ui/cli/completions/palyra.bash",
		"completions/_palyra": "pkg/ui/cli/completions/palyra.zsh", "completions/palyra.fish": "pkg/ui/cli/completions/palyra.fish",
	}
	for _, pattern := range []string{"docs/*.md", "docs/*.png", "LICENSE*"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			sources[path] = path
		}
	}
	files := map[string][]byte{}
	for name, path := range sources {
		if files[name], err = os.ReadFile(path); err != nil {
			return nil, err
		}
	}
	files["THIRD_PARTY_NOTICES.txt"], err = notices(target)
	return files, err
}

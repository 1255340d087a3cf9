package chat

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/base/fault"
)

// CheckOwn takes a line that begins with a slash, and that Parse does not know. It returns an error if that
// was meant for a command which there is not, and nil if it calls one of Own or is a prompt that begins with a path.
func (c *Chat) CheckOwn(ctx context.Context, line string) error {
	words := strings.Fields(line)
	if len(words) == 0 || c.BeginsWithPath(line) {
		return nil
	}
	name := strings.ToLower(strings.TrimPrefix(words[0], "/"))
	own, err := c.Own(ctx)
	called := func(cmd Command) bool {
		return strings.EqualFold(cmd.Name, name) || strings.HasSuffix(cmd.Name, ":"+name)
	}
	if err != nil || slices.ContainsFunc(own, called) {
		return err
	}
	const hint = "and a space before the slash sends it as a prompt"
	for _, cmd := range append(Commands(), own...) {
		if withinOneSlip(name, strings.ToLower(cmd.Name)) {
			return fault.Invalid("there is no command /%s; did you mean /%s? /help lists them, %s", name, cmd.Name, hint)
		}
	}
	if len(words) > 2 { // a sentence about a route, or a folder of another machine
		return nil
	}
	return fault.Invalid("there is no command /%s; /help lists them, %s", name, hint)
}

// BeginsWithPath reports whether the first word of a line that begins with a slash has the form of a path, or names
// something at the top of the file system or of the workspace.
func (c *Chat) BeginsWithPath(line string) bool {
	word, _, _ := strings.Cut(strings.Join(strings.Fields(line), " "), " ")
	name := strings.TrimRight(strings.TrimPrefix(word, "/"), ",:;?!")
	if name == "" || strings.ContainsAny(name, "/.") {
		return name != ""
	}
	return slices.ContainsFunc([]string{"/", c.Workspace}, func(top string) bool {
		_, err := os.Lstat(filepath.Join("/", top, name))
		return err == nil
	})
}

// withinOneSlip reports whether two words differ by at most one letter added, dropped or changed, or by two that are swapped.
func withinOneSlip(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) <= 1 && len(b) <= 1 || len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
}

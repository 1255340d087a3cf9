package e2e

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestFileToolsWriteToTheSandboxesTempFolderAndNoFurther(t *testing.T) {
	atDesks(t, "mkdir ../private; echo mine >../private/diary; ln -s ../private door", func(d desk) {
		write := func(path string) string { return `write_file {"path":"` + path + `","content":"echo one"}` }
		d.says(d.agent(write("$TMPDIR/new/x.sh"), write("$TMPDIR/new/x.sh"),
			`edit_file {"path":"$TMPDIR/new/x.sh","old_text":"one","new_text":"$((40+2))"}`, "$ sh $TMPDIR/new/x.sh"), "42")
		if strings.Contains(d.agent("$ echo level=$PALYRA_SANDBOX"), "level=full") {
			d.says(d.agent(write("/tmp/y.sh")), "Created /tmp/y.sh", "For the user, the file is")
			d.says(d.agent("$ sh /tmp/y.sh"), "one")
		} else {
			d.says(d.agent(write("/tmp/y.sh")), "$TMPDIR/NAME")
		}

		private := filepath.Dir(d.Workspace) + "/private"
		before := d.tree("../private")
		d.agent("$ ln -s " + private + " $TMPDIR/out; ln -s " + private + "/new $TMPDIR/dangling")
		for _, path := range []string{"$TMPDIR/out/diary", "/tmp/out/new", "$TMPDIR/dangling", "$TMPDIR/../git/new", private + "/new", d.Workspace + "/door/new"} {
			contains(d, path, d.agent(write(path)), "outside the workspace")
		}
		d.same("the folder outside", d.tree("../private"), before)
		d.undoes(`apply_patch {"patch":"*** Add File: $TMPDIR/z\n+z\n*** Add File: kept\n+k\n*** End Patch"}`)
		d.says(d.OK(in("plan", "--approval-mode", "deny", write("$TMPDIR/planned"))...), "denied")
	})
}

package client

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestSandboxVariablesTravelHoweverTheConfigIsSaved(t *testing.T) {
	t.Setenv("MY_STAGE", "blue")
	const config = "[sandbox]\r\nenv = ['MY_STAGE']\r\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(config)
	for _, content := range []string{config, "\ufeff" + config, wide} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "config.toml"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if c, err := New(Options{Home: dir}); err != nil || c.Caller.Env["MY_STAGE"] != "blue" {
			t.Errorf("with %q the variable stayed behind: %v", content, err)
		}
	}
}

package sensitive

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/base/text"
)

const (
	// headBytes is how much of a file is read, to tell what it is or to find its values.
	headBytes = 1 << 20
	// maxBinaryKeyBytes is more than any key in a binary form takes.
	maxBinaryKeyBytes = 16 << 10
)

// HoldsCredentials is IsCredential, less the files whose content shows that they only share a name with one:
// a Keynote deck, a certificate, an .npmrc without a token, a .env with only a port.
// One that cannot be read counts as a credential.
func HoldsCredentials(path string) bool {
	if !IsCredential(path) {
		return false
	}
	if IsDotenv(path) {
		content, ok := head(path)
		return !ok || len(content) == headBytes || !onlyPlainSettings(text.Prose(content))
	}
	name := strings.ToLower(filepath.Base(path))
	ext := filepath.Ext(name)
	if ext != ".key" && ext != ".pem" && name != ".npmrc" || inCredentialFolder(filepath.ToSlash(path)) {
		return true
	}
	content, ok := head(path)
	has := func(text string) bool { return bytes.Contains(content, []byte(text)) }
	switch {
	case !ok || has("PRIVATE KEY"):
		return true
	case name == ".npmrc":
		return has("_auth") || has("_password") || has("@") && len(redact.URLPasswords(string(content))) > 0
	case has("-----BEGIN "):
		return !has("CERTIFICATE") && !has("PUBLIC KEY") || has("Static key")
	case bytes.HasPrefix(content, []byte("PK\x03\x04")):
		return false
	case !utf8.Valid(content) || has("\x00"):
		return len(content) <= maxBinaryKeyBytes
	}
	return bytes.Count(content, []byte("\n")) <= 3 || redact.LooksGenerated(string(content))
}

// head returns the start of a regular file. It does not wait on a pipe that a command has put there.
func head(path string) (content []byte, ok bool) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, false
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, false
	}
	content, err = io.ReadAll(io.LimitReader(f, headBytes))
	return content, err == nil
}

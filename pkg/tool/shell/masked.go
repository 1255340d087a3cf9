package shell

import (
	"io"
	"strings"

	"github.com/palyra/palyra/pkg/base/redact"
)

// masked is a writer that masks the secrets which a job was given. The gate does so for the call that
// has them, but a job's output is read by later calls, which do not.
type masked struct {
	to     io.Writer
	stream *redact.Stream // nil if there are none
}

// maskGiven takes the secrets as NAME=value.
func maskGiven(variables []string, to io.Writer) masked {
	if len(variables) == 0 {
		return masked{to: to}
	}
	secrets := map[string]string{}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		secrets[name] = value
	}
	return masked{to, redact.New().Given(secrets).Stream()}
}

func (m masked) Write(p []byte) (int, error) {
	if m.stream == nil {
		return m.to.Write(p)
	}
	_, err := io.WriteString(m.to, m.stream.Push(string(p)))
	return len(p), err
}

func (m masked) flush() {
	if m.stream != nil {
		_, _ = io.WriteString(m.to, m.stream.Flush())
	}
}

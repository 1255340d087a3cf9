//go:build live

package live

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/palyra/palyra/pkg/base/tether"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
)

var readingJob, writingJob = tenJobs[0], tenJobs[2]

func TestLlamaCppDoesTheMainJob(t *testing.T) {
	h, model := newHome(t), localModel(t)
	for _, j := range []job{writingJob, readingJob} {
		if !j.do(t, h, model) {
			t.Errorf("the job %q was not done", j.name)
		}
	}
	if r := run(t, h, "models", "test", model); r.Code != 0 {
		t.Errorf("models test: %v", r)
	}
}

func TestOllamaReadsAndKeepsItsTaskPastItsDefaultWindow(t *testing.T) {
	h := newHome(t)
	h.Env = append(h.Env, "OLLAMA_HOST="+startOllama(t, "small"))
	if !readingJob.do(t, h, "ollama/small") {
		t.Error("the reading job was not done")
	}

	// The task comes first, where Ollama would cut. An answer about the code word shows that the model still had the
	// task, and the count of tokens that nothing was cut. The job itself is not asked for: behind so much text, a model
	// of this size makes the word up instead of reading the file.
	const defaultWindow = 4096
	long := readingJob
	long.name = "keep the task, past the default window"
	long.says = "code word"
	long.prompt += "\n\nThis log is only background:\n"
	for day := range 175 {
		long.prompt += fmt.Sprintf("Day %d: the tide was calm, and nothing else happened.\n", 100+day)
	}
	if !long.do(t, h, "ollama/small") {
		t.Error("the task was lost")
	}
	sessions := h.OK("sessions", "list", "--output", "json")
	if read := gjson.Get(sessions, "0.contextTokens").Int(); read <= defaultWindow {
		t.Errorf("Ollama read %d tokens, which is not past its default window", read)
	}
}

// startOllama serves the test's model under a name, from an Ollama of its own, and returns its address.
func startOllama(t *testing.T, name string) string {
	program, dir := pt.Program(t, "ollama"), t.TempDir()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().String()
	listener.Close()
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(program, args...)
		cmd.Env = []string{"HOME=" + dir, "OLLAMA_HOST=" + address, "OLLAMA_NO_CLOUD=1"}
		return cmd
	}

	server := command("serve")
	group, err := tether.Start(server)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		group.Kill()
		_ = server.Wait()
	})
	pt.Eventually(t, "Ollama", func() bool {
		resp, err := http.Get("http://" + address)
		if err == nil {
			resp.Body.Close()
		}
		return err == nil
	})

	modelfile := filepath.Join(dir, "Modelfile")
	if err := os.WriteFile(modelfile, []byte("FROM "+gguf(t)), 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := command("create", name, "--file", modelfile).CombinedOutput(); err != nil {
		t.Fatalf("import the model: %v: %s", err, strings.TrimSpace(string(out)))
	}
	return address
}

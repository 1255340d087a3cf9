//go:build linux

package shell

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/tool"
)

func TestAProgramOnATerminalTakesInput(t *testing.T) {
	f := newFixture(t)
	f.expect(`{"command":"test -t 0 && read -p 'Name? ' n </dev/tty; read -p \"Hi $n. More? \"; sleep 600","tty":true}`, false, "Name? ", `"job": 1`)
	f.expect(`{"command":"Ann","job":1}`, false, "Hi Ann. More? ")
	f.expect(fmt.Sprintf(`{"command":%q,"job":1}`, strings.Repeat("a", MaxTypedBytes+1)), true, "MaxTypedBytes")
	f.permit.Tainted = true
	f.expect(`{"command":"y","job":1}`, true, "more rights")
	f.permit.Tainted = false
	f.expect(`{"command":"^C","job":1}`, true, "Exit code 130")
	f.expect(`{"command":"more","job":1}`, true, "exited with code 130")

	f.expect(`{"command":"sleep 600","background":true}`, false, "Job 2")
	f.expect(`{"command":"y","job":2}`, true, "no terminal")
	f.env.Session = ids.New()
	f.expect(`{"command":"y","job":1}`, true, "no job 1")
}

func TestInterruptingAProgramWaitsWhileItShutsDown(t *testing.T) {
	f := newFixture(t)
	f.expect(`{"command":"trap 'sleep 0.6; exit 7' INT; printf 'serving: '; while :; do sleep 0.02; done","tty":true}`, false, "serving: ")
	f.expect(`{"command":"^C","job":1}`, true, "Exit code 7")
}

// If the prompt were missed, this would wait out its hour.
func TestAPromptThatComesBeforeTheWaitEndsIt(t *testing.T) {
	j := &job{output: newFeed(nil), began: time.Now()}
	typed := time.Now()
	fmt.Fprint(j.output, "42\n>>> ")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := j.await(ctx, &tool.Env{}, wait{limit: time.Hour, prompt: true, since: typed}); err != nil {
		t.Fatal(err)
	}
}

func TestWaitingForAJobOnATerminalEndsAtItsPrompt(t *testing.T) {
	f := newFixture(t)
	f.expect(`{"command":"until [ -e go ]; do sleep 0.02; done; read -p '(Pdb) '","tty":true,"timeout_seconds":0.05}`, false, "Job 1")
	f.expect(`{"command":"touch go"}`, false)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute) // well short of the wait's own limit
	defer cancel()
	var out strings.Builder
	if _, err := f.try(ctx, `{"action":"wait"}`, &out); err != nil || out.String() != "(Pdb) " {
		t.Errorf("the wait gave %q, %v", out.String(), err)
	}

	f.expect(`{"command":"until [ -e on ]; do sleep 0.02; done; printf 'a_test.py ..'; sleep 1; echo .","tty":true,"timeout_seconds":0.05}`, false, "Job 2")
	f.expect(`{"command":"touch on"}`, false)
	f.expect(`{"action":"wait"}`, false, "a_test.py ...", "ended")
}

func TestOnlyAnIndentedBlockGetsAnEmptyLineAfterIt(t *testing.T) {
	for typed, want := range map[string]string{
		"def f():\n  return 1\n": "def f():\n  return 1\n\r",
		"def f():\n  a = 1":      "def f():\n  a = 1\r",
		"if a:\n\tb()\n\n":       "if a:\n\tb()\n\r",
		"  a = 1\n":              "  a = 1\r",
		"next\nnext\n":           "next\nnext\r", // a debugger repeats its command on an empty line
	} {
		if got := keys(typed); got != want {
			t.Errorf("%q presses %q, want %q", typed, got, want)
		}
	}
}

func TestACommandThatOutlastsItsWaitBecomesAJob(t *testing.T) {
	f := newFixture(t)
	f.expect(`{"command":"until [ -e go ]; do sleep 0.02; done; seq 30; exit 3","timeout_seconds":0.05}`, false, "goes on as job 1")
	if news := f.News(f.env.Session); !f.Busy(f.env.Session) || len(news) > 0 {
		t.Errorf("a job that runs is news: %q", news)
	}
	f.expect(`{"command":"touch go"}`, false)
	<-f.jobs.of(f.env.Session)[0].done
	news := strings.Join(f.News(f.env.Session), "|")
	if !strings.Contains(news, "exited with code 3") || !strings.HasSuffix(news, "29\n30") || len(f.News(f.env.Session)) > 0 {
		t.Errorf("the news is %q, or comes twice", news)
	}
	f.expect(`{"action":"read"}`, true, "1\n2\n", "Exit code 3")
}

func TestWaitingForALineOrAPort(t *testing.T) {
	f := newFixture(t)
	f.expect(`{"command":"until [ -e go ]; do sleep 0.02; done; echo ready in 5ms; sleep 600","background":true}`, false)
	f.expect(`{"action":"wait","until":"ready","wait_seconds":0.05}`, false, "Nothing in its new output")
	f.expect(`{"command":"touch go"}`, false)
	f.expect(`{"action":"wait","until":"^ready in \\d+"}`, false, "ready in 5ms\nJob 1 is running")

	python, err := exec.LookPath("/usr/bin/python3")
	if err != nil {
		t.Skip("needs python3, for a server")
	}
	free, _ := net.Listen("tcp", "127.0.0.1:0")
	port := free.Addr().(*net.TCPAddr).Port
	_ = free.Close()
	f.expect(fmt.Sprintf(`{"action":"wait","port":%d,"wait_seconds":0.2}`, port), false, "Nothing listens")
	f.expect(fmt.Sprintf(`{"command":"sleep 0.3; %s -m http.server -b 127.0.0.1 %d","background":true}`, python, port), false)
	f.expect(fmt.Sprintf(`{"action":"wait","port":%d}`, port), false, "is open")
}

func TestOutputIsWhatWouldStayOnAScreen(t *testing.T) {
	for written, want := range map[string]string{
		"\x1b[1;31mFAIL\x1b[0m a\r\n":                   "FAIL a\n",
		" 10%\r 60%\r100%\r\ndone":                      "100%\ndone",
		"a\x1b[2K\x1b[1Gb\r      \r\n":                  "b\n",
		"\x1b]8;;http://a\x1b\\link\x1b]8;;\a é\bе|\b/": "link е/",
		strings.Repeat("12345%\r", longestLine) + "end": "end",
		strings.Repeat("a", 3*longestLine):              strings.Repeat("a", 3*longestLine),
	} {
		for _, size := range []int{7, len(written)} {
			if got := shown(written, size); got != want {
				t.Errorf("%.60q in pieces of %d gave %.60q, want %.60q", written, size, got, want)
			}
		}
	}
	newFixture(t).expect(`{"command":"printf '\\033[32mone\\rtwo\\033[0m\\n'"}`, false, "two\n[Texts that a carriage return overwrote are left out: 1.]")
}

func shown(written string, size int) string {
	var s screen
	var out strings.Builder
	for ; written != ""; written = written[min(size, len(written)):] {
		s.write([]byte(written[:min(size, len(written))]), &out)
	}
	s.flush(&out)
	return out.String()
}

func FuzzAScreenDoesNotDependOnHowOutputIsCut(f *testing.F) {
	f.Add("a\x1b[31mb\r\nc\rd\b\x1b]0;t\a\n", uint8(2))
	f.Fuzz(func(t *testing.T, written string, size uint8) {
		if len(written) > longestLine {
			return
		}
		if whole, cut := shown(written, len(written)), shown(written, int(size)+1); whole != cut || strings.ContainsAny(whole, "\r\b") {
			t.Errorf("%q gave %q whole, and %q in pieces", written, whole, cut)
		}
	})
}

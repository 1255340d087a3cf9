package chromium

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func TestRodLeavesTheArgumentsAndTheEnvironmentAlone(t *testing.T) {
	if out, err := exec.Command(os.Args[0], "-test.list=none", "--", "ls", "-rod", "x").CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
	if value, set := os.LookupEnv("DISABLE_ROD_FLAG"); set {
		t.Errorf("commands would inherit DISABLE_ROD_FLAG=%s", value)
	}
}

func TestEventsAreHandledBeforeTheAnswerThatFollowsThem(t *testing.T) {
	const stream = `{"method":"a"}` + "\x00not JSON\x00" + `{"id":1}` + "\x00" + `{"method":"b"}` + "\x00" + `{"id":`
	var seen []string
	p := &pipe{messages: scanMessages(iotest.OneByteReader(strings.NewReader(stream))), onEvent: func(e Event) { seen = append(seen, e.Method) }}
	answer, err := p.Read()
	seen = append(seen, string(answer))
	if _, end := p.Read(); err != nil || !errors.Is(end, io.EOF) || !slices.Equal(seen, []string{"a", `{"id":1}`, "b"}) {
		t.Errorf("saw %q, %v, and then %v", seen, err, end)
	}
}

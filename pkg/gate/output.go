package gate

import (
	"fmt"
	"os"
	"sync"

	"github.com/palyra/palyra/pkg/redact"
	"github.com/palyra/palyra/pkg/text"
	"github.com/palyra/palyra/pkg/tool"
)

// What the model sees of long output. The rest of MaxResultBytes is for the note between.
const (
	headBytes = MaxResultBytes/2 - 512
	tailBytes = MaxResultBytes/2 - 512
)

// output takes what a call writes, in constant memory. It masks secrets first,
// then streams the start to watchers, keeps the head and tail for the model, and
// spools the whole to disk once there is more than the model will see.
type output struct {
	gate  *Gate
	scope *Scope
	env   *tool.Env

	mu      sync.Mutex // guards the rest
	stream  *redact.Stream
	closed  bool
	total   int64
	head    string // set once the output is too long
	tail    []byte // until then, all of it
	spool   *os.File
	spooled int64
}

func (g *Gate) newOutput(s *Scope, env *tool.Env) *output {
	return &output{gate: g, scope: s, env: env, stream: g.Redactor.Stream()}
}

// Write never fails, so a command runs on whatever becomes of its output.
func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.closed {
		o.live(o.stream.Push(string(p)))
	}
	return len(p), nil
}

func (o *output) live(s string) {
	if room := MaxLiveBytes - o.total; room > 0 && s != "" {
		o.scope.Record.Output(o.env.Call, text.Valid(text.Head(s, int(room))))
	}
	o.keep(s)
}

func (o *output) keep(s string) {
	o.total += int64(len(s))
	if o.head == "" {
		if o.tail = append(o.tail, s...); o.total <= MaxResultBytes {
			return
		}
		s, o.tail = string(o.tail), nil
		o.head = s[:headBytes]
		o.spool, _ = o.gate.Artifacts.Create(o.env.Session, o.name())
	}
	if o.tail = append(o.tail, s[max(0, len(s)-tailBytes):]...); len(o.tail) > 2*tailBytes {
		o.tail = append(o.tail[:0], o.tail[len(o.tail)-tailBytes:]...)
	}
	if room := MaxSpoolBytes - o.spooled; o.spool != nil && room > 0 && o.spooled == o.total-int64(len(s)) {
		n, _ := o.spool.WriteString(s[:min(int64(len(s)), room)])
		o.spooled += int64(n)
	}
}

func (o *output) name() string { return "output-" + string(o.env.Call) + ".txt" }

// close adds the call's last words, and returns the text for the model and the
// artifact that holds the whole, if there is one.
func (o *output) close(last string) (forModel, artifact string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.live(o.stream.Flush())
	if len(o.tail) > 0 && o.tail[len(o.tail)-1] != '\n' && last != "" {
		last = "\n" + last
	}
	o.keep(last)
	o.closed = true
	if o.head == "" {
		return text.Clip(text.Valid(string(o.tail)), MaxResultBytes), ""
	}
	head, tail := text.Head(text.Valid(o.head), headBytes-4), text.Tail(text.Valid(string(o.tail)), tailBytes-4)
	where := "It could not be saved."
	if o.spool != nil && o.spool.Close() == nil {
		artifact, where = o.name(), "All of it is in "+o.spool.Name()
		if o.spooled < o.total {
			where = fmt.Sprintf("The first %d bytes are in %s", o.spooled, o.spool.Name())
		}
	}
	return fmt.Sprintf("%s\n[… Output cut: it has %d bytes, and the middle is left out. %s …]\n%s", head, o.total, text.Valid(where), tail), artifact
}

package browser

import (
	_ "embed" // for page.js
	"encoding/json"
	"errors"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/go-rod/rod/lib/proto"

	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/tool/browser/chromium"
)

var (
	//go:embed script/outline.js
	outlineScript string
	//go:embed script/actions.js
	actionsScript string
)

const (
	maxFrameDepth = 5
	retryPause    = 25 * time.Millisecond
)

type frame struct {
	id     proto.PageFrameID
	parent *frame
	// owner is the ref of its iframe element, in parent.
	owner, depth int
}

// span says that the refs from first up to end were given out in a frame.
type span struct {
	first, end int
	frame      *frame
}

func (c *call) topFrame() *frame { return &frame{id: c.tab.id} }

// client returns the client of the process that a frame is in.
func (c *call) client(f *frame) proto.Client {
	for ; f.parent != nil; f = f.parent {
		if session := locked(c.session, func() proto.TargetSessionID { return c.tab.remote[f.id] }); session != "" {
			return c.browser.On(c.ctx, session)
		}
	}
	return c.top()
}

// evaluate runs an expression in the frame's isolated world, where the page's
// scripts can neither see nor change ours, and `palyra` holds our functions.
func (c *call) evaluate(f *frame, expression string, byValue bool) (*proto.RuntimeRemoteObject, error) {
	client := c.client(f)
	world, err := proto.PageCreateIsolatedWorld{FrameID: f.id, WorldName: "palyra"}.Call(client)
	if err != nil {
		return nil, err
	}
	res, err := proto.RuntimeEvaluate{
		Expression: "globalThis.palyra?.ours === true || (globalThis.palyra = (() => {" + outlineScript + actionsScript + "})());" + expression,
		ContextID:  world.ExecutionContextID, ReturnByValue: byValue, AwaitPromise: true,
	}.Call(client)
	if err != nil {
		return nil, err
	}
	if thrown := res.ExceptionDetails; thrown != nil {
		if thrown.Exception != nil && thrown.Exception.Type == proto.RuntimeRemoteObjectTypeString {
			return nil, fault.Invalid("%s", c.clean(thrown.Exception.Value.Str()))
		}
		return nil, &chromium.Refusal{Message: "the page could not be read: " + c.clean(thrown.Text)}
	}
	return res.Result, nil
}

// args are the arguments of the functions in script/.
type args struct {
	Ref      int      `json:"ref,omitempty"`
	Next     int      `json:"next,omitempty"`
	Most     int      `json:"most,omitempty"`
	Selector string   `json:"selector,omitempty"`
	Text     string   `json:"text,omitempty"`
	Origin   string   `json:"origin,omitempty"`
	Need     need     `json:"need,omitempty"`
	Values   []string `json:"values,omitempty"`
	Files    []upload `json:"files,omitempty"`
	X        float64  `json:"x"`
	Y        float64  `json:"y"`
}

// ask calls one of our functions in a frame.
func ask[T any](c *call, f *frame, function string, a *args) (answer T, err error) {
	if a == nil {
		a = new(args)
	}
	a.Next = c.nextRef
	encoded, _ := json.Marshal(a)
	res, err := c.evaluate(f, "palyra.run('"+function+"',"+string(encoded)+")", true)
	if err != nil {
		return answer, err
	}
	var reply struct {
		Answer T
		Next   int
	}
	if err := json.Unmarshal([]byte(res.Value.Str()), &reply); err != nil {
		return answer, err
	}
	if reply.Next > c.nextRef {
		c.tab.spans, c.nextRef = append(c.tab.spans, span{c.nextRef, reply.Next, f}), reply.Next
	}
	return reply.Answer, nil
}

// inside returns the frame of an iframe element, or nil if it has none to look into.
func (c *call) inside(f *frame, ref int) *frame {
	element, err := c.evaluate(f, "palyra.element("+strconv.Itoa(ref)+")", false)
	if err != nil || f.depth >= maxFrameDepth {
		return nil
	}
	described, err := proto.DOMDescribeNode{ObjectID: element.ObjectID}.Call(c.client(f))
	if _ = (proto.RuntimeReleaseObject{ObjectID: element.ObjectID}).Call(c.client(f)); err != nil || described.Node.FrameID == "" {
		return nil
	}
	return &frame{id: described.Node.FrameID, parent: f, owner: ref, depth: f.depth + 1}
}

type element struct {
	frame *frame
	ref   int
}

var errStale = errors.New("is stale: the page has changed since it was observed; observe again, and use a new ref")

func stale(target string) error { return fault.State("the ref %s %w", target, errStale) }

// locate finds a ref or a selector. With no error and no frame, nothing matches yet.
func (c *call) locate(target string) (element, error) {
	bare := strings.TrimPrefix(strings.Trim(target, "[] "), "ref=")
	digits, prefixed := strings.CutPrefix(bare, "e")
	ref, err := strconv.Atoi(digits)
	switch spans := c.tab.spans; {
	case bare == "":
		return element{}, fault.Invalid("the target is missing; give a ref such as e12, or a CSS selector")
	case !prefixed || err != nil:
		return c.search(c.topFrame(), target)
	default:
		if at := sort.Search(len(spans), func(i int) bool { return spans[i].end > ref }); at < len(spans) && spans[at].first <= ref {
			return element{spans[at].frame, ref}, nil
		}
		return element{}, stale(target)
	}
}

// search looks for a selector in a frame, and failing that in those inside it.
func (c *call) search(f *frame, selector string) (element, error) {
	found, err := ask[struct {
		Ref    int
		Frames []int
	}](c, f, "find", &args{Selector: selector})
	if err != nil || found.Ref != 0 {
		return element{f, found.Ref}, err
	}
	for _, ref := range found.Frames {
		if inner := c.inside(f, ref); inner != nil {
			if e, err := c.search(inner, selector); e.ref != 0 || errors.Is(err, fault.ErrInvalid) {
				return e, err
			}
		}
	}
	return element{}, nil
}

// retry repeats an attempt until it gives no reason to wait. The browser's
// refusals count as one, since they mostly mean that a document is being replaced.
func (c *call) retry(attempt func() (wait string, err error)) error {
	for {
		wait, err := attempt()
		if refusal, ok := errors.AsType[*chromium.Refusal](err); ok {
			wait = refusal.Error()
		} else if err != nil {
			return err
		}
		if c.waiting = wait; wait == "" {
			return nil
		}
		time.Sleep(retryPause) // the next attempt fails at once if time has run out
	}
}

// need is what an action requires of its target.
type need string

const (
	present need = "present"
	visible need = "visible"
	// reachable is also stable and not covered, and usable is also enabled.
	reachable need = "reachable"
	usable    need = "usable"
)

// spot is where an element is, or why it cannot be used.
type spot struct {
	X, Y  float64
	Wait  string
	Stale bool
}

// probe looks once at a target, and returns its place in the tab's viewport.
func (c *call) probe(target string, n need) (e element, at spot, err error) {
	if e, err = c.locate(target); err != nil || e.frame == nil {
		return e, spot{Wait: "matches nothing; observe the page to see what is there"}, err
	}
	at, err = ask[spot](c, e.frame, "probe", &args{Ref: e.ref, Need: n})
	for f := e.frame; err == nil && !at.Stale && at.Wait == "" && f.parent != nil && (n == reachable || n == usable); f = f.parent {
		at, err = ask[spot](c, f.parent, "lift", &args{Ref: f.owner, X: at.X, Y: at.Y})
	}
	if _, refused := errors.AsType[*chromium.Refusal](err); at.Stale || refused && e.frame.parent != nil {
		if !strings.Contains(target, "e"+strconv.Itoa(e.ref)) { // a selector may match again
			return e, spot{Wait: "keeps being replaced; try again"}, nil
		}
		err = stale(target)
	}
	return e, at, err
}

// target waits until a target is as an action needs it.
func (c *call) target(target string, n need) (e element, at spot, err error) {
	err = c.retry(func() (string, error) {
		if e, at, err = c.probe(target, n); at.Wait == "" {
			return "", err
		}
		return target + " " + at.Wait, err
	})
	return e, at, err
}

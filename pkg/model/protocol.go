package model

import (
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/palyra/palyra/pkg/store/config"
)

// protocol is one wire protocol. Adapters only translate: repair comes before
// them, and deadlines and retries go around them.
type protocol interface {
	// path starts from the base URL. With a leading slash, it starts from before that URL's /v1.
	path() string
	encode(*prompt) (json.RawMessage, origins)
	decoder(*prompt, *draft) decoder
}

// decoder reads one response into a draft.
type decoder interface {
	// event takes the next event, and says whether it was the last.
	event(data gjson.Result) (last bool, err *Error)
	// finish is called once the stream is over, unless an event failed.
	finish() *Error
}

func protocolNamed(name string) protocol {
	switch name {
	case "anthropic":
		return anthropic{}
	case "responses":
		return responses{}
	case "ollama":
		return ollama{}
	}
	return chat{}
}

// prompt is a Request made ready for one model.
type prompt struct {
	request   Request
	model     string // the provider's id for it
	info      Info
	system    string
	turns     []turn
	tools     []ToolSpec
	maxOutput int // zero if nobody chose one
	effort    effort
	quirks    []config.Quirk

	protocol protocol
	server   serverKind
	// inspected says that the server has told us about the model.
	inspected bool
	// enforced says that the tools' schemas were made enforceable.
	enforced bool
	// patchType says that apply_patch is offered as the API's own type of tool, and noPatchType that the server refuses that.
	patchType, noPatchType bool
	binding                binding
	// notes are for the user, and continue a sentence that starts with the model's name.
	notes []string

	// describeTools sets these, and empties tools.
	described   []ToolSpec
	replySchema json.RawMessage
	temperature *float64
}

func (p *prompt) isChat() bool      { return p.protocol == chat{} }
func (p *prompt) isAnthropic() bool { return p.protocol == anthropic{} }

func (p *prompt) has(q config.Quirk) bool { return slices.Contains(p.quirks, q) }

func (p *prompt) hasImages() bool {
	return slices.ContainsFunc(p.turns, func(t turn) bool {
		return slices.ContainsFunc(t.items, func(it item) bool {
			return it.Kind == ImagePart || it.Kind == ResultPart && len(it.Result.Images) > 0
		})
	})
}

// cacheKey is within the 64 characters that OpenAI allows.
func (p *prompt) cacheKey() string {
	switch key := p.request.CacheKey; {
	case !p.has(config.PromptCacheKey):
		return ""
	case len(key) > 64:
		return digest(key, 64)
	default:
		return key
	}
}

// cacheControl marks the end of a prefix for Anthropic's models to cache.
type cacheControl struct {
	Type string `json:"type"`
}

func cacheMark() *cacheControl { return &cacheControl{Type: "ephemeral"} }

// failureText marks a failed result, for protocols that have no flag for it.
func failureText(r *ToolResult) string {
	if r.IsError {
		return "Error: " + r.Text
	}
	return r.Text
}

func errCut() *Error { return transient("the stream ended before the answer did") }

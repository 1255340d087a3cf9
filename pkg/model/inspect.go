package model

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/palyra/palyra/pkg/store/config"
)

// inspectTimeout is long because a busy server answers between two batches of a prompt.
const inspectTimeout = 2 * time.Minute

// serverKind is a program that serves models, and can say what they are able to do.
type serverKind string

const (
	llamaCpp     serverKind = "llama.cpp"
	ollamaServer serverKind = "Ollama"
	lmStudio     serverKind = "LM Studio"
)

// facts are what a server says of a model. Each field is zero where it says nothing.
type facts struct {
	answered bool
	// protocol replaces the one that the provider was thought to speak.
	protocol protocol
	window   int
	images   *bool
	noTools  bool
	thinks   Thinking
	efforts  []string
}

// over puts the facts over what was assumed, and under what the user configured. No setting widens a window
// beyond what the server has, though.
func (f *facts) over(info Info, configured config.ModelInfo) Info {
	if f.window > 0 {
		info.ContextWindow = min(cmp.Or(configured.ContextWindow, f.window), f.window)
	}
	if f.thinks != "" {
		info.Thinks = f.thinks
		info.Efforts = f.efforts
	}
	info.Images = *cmp.Or(configured.Images, f.images, &info.Images)
	info.ToolsInPrompt = *cmp.Or(configured.ToolsInPrompt, &f.noTools)
	return info
}

// server says what serves the model, if that is known. The caller holds learned.mu.
func (t *target) server() serverKind {
	if t.protocol == (ollama{}) {
		return ollamaServer
	}
	return cmp.Or(t.learned.server, t.vendor.Server)
}

// unasked returns the kind of a server that is yet to be asked about the model, or "".
func (t *target) unasked() serverKind {
	t.learned.mu.Lock()
	defer t.learned.mu.Unlock()
	if t.learned.facts != nil {
		return ""
	}
	return t.server()
}

// ask finds out what the model can do, unless that is known already or its server cannot say.
func (t *target) ask(ctx context.Context, c Credential) *Error {
	kind := t.unasked()
	if kind == "" {
		return nil
	}

	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	var found facts
	var failure *Error
	switch kind {
	case llamaCpp:
		found, failure = t.askLlamaCpp(ctx, c)
	case ollamaServer:
		found, failure = t.askOllama(ctx, c)
	case lmStudio:
		found, failure = t.askLMStudio(ctx, c)
	}
	if failure != nil {
		return failure
	}
	t.learned.mu.Lock()
	defer t.learned.mu.Unlock()
	t.learned.facts = &found
	return nil
}

func (t *target) askLlamaCpp(ctx context.Context, c Credential) (facts, *Error) {
	// A server of several models needs the name, and a server of one ignores it.
	props, failure := t.query(ctx, c, "/props?model="+url.QueryEscape(t.id), nil)
	template := props.Get("chat_template")
	if failure != nil || !template.Exists() {
		return facts{}, failure
	}
	f := facts{answered: true, window: int(props.Get("default_generation_settings.n_ctx").Int())}
	if caps := props.Get("chat_template_caps"); caps.Get("supports_tools").Exists() {
		// A template may list tools and yet have no place for a call, so that the model never sees its own.
		f.noTools = !caps.Get("supports_tools").Bool() || caps.Get("supports_tool_calls").Type == gjson.False
	} else {
		f.noTools = !strings.Contains(template.Str+props.Get("chat_template_tool_use").Str, "tools")
	}
	if vision := props.Get("modalities.vision"); vision.Exists() {
		f.images = new(vision.Bool())
	}
	f.thinks = ThinksNever
	if containsAny(strings.ToLower(template.Str), "think", "reasoning") {
		f.thinks = ThinksUnasked
	}
	return f, nil
}

// askLMStudio learns nothing of tools, because LM Studio itself describes them to a model whose template does not.
func (t *target) askLMStudio(ctx context.Context, c Credential) (facts, *Error) {
	listing, failure := t.query(ctx, c, "/api/v0/models", nil)
	for _, m := range listing.Get("data").Array() {
		if m.Get("id").Str == t.id {
			window := int(m.Get("loaded_context_length").Int())
			return facts{answered: true, window: window, images: new(m.Get("type").Str == "vlm")}, nil
		}
	}
	return facts{}, failure
}

// query calls a part of a server's own API: with GET, or with POST if there is a body. It returns the JSON object
// that came, which may be an error's. A server that lacks that part gives nothing, and no failure.
func (e endpoint) query(ctx context.Context, c Credential, path string, body []byte) (gjson.Result, *Error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	req, err := e.newRequest(ctx, method, path, c, body)
	if err != nil {
		return gjson.Result{}, permanent(Unavailable, "%v", err)
	}
	resp, err := e.router.client.Do(req)
	if err != nil {
		return gjson.Result{}, e.broken(ctx, err)
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(io.LimitReader(resp.Body, listingBytes))
	switch {
	case err != nil:
		return gjson.Result{}, e.broken(ctx, err)
	case resp.StatusCode >= 500 && resp.StatusCode != http.StatusNotImplemented:
		return gjson.Result{}, statusError(resp.StatusCode, resp.Header, string(text))
	case !isObject(string(text)):
		return gjson.Result{}, nil
	}
	return gjson.ParseBytes(text), nil
}

// recognized is the end of an attempt whose server turned out to be one that must be asked first. llama.cpp drops
// tools and Ollama drops messages without a word, so an answer that was got blindly cannot be trusted.
func recognized(kind serverKind) *Error {
	failure := permanent(Unavailable, "the server is %s", kind)
	failure.server = kind
	return failure
}

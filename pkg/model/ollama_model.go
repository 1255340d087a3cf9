package model

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/palyra/palyra/pkg/base/access"
)

// Ollama's own default is 4,096 tokens on most machines, which one file fills. We choose within these bounds.
// A larger window than the most would push many models off their graphics card, whose memory we cannot see.
const (
	leastOllamaWindow = 8 << 10
	mostOllamaWindow  = 32 << 10
	// remoteOllamaWindow is for a machine whose memory is unknown.
	remoteOllamaWindow = 16 << 10
)

func (t *target) askOllama(ctx context.Context, c Credential) (facts, *Error) {
	shown, failure := t.query(ctx, c, "/api/show", rawJSON(map[string]string{"model": t.id}))
	if failure != nil {
		return facts{}, failure
	}
	complaint := shown.Get("error").Str
	if strings.Contains(complaint, "model") && strings.Contains(complaint, "not found") {
		return facts{}, permanent(Unavailable, "%s", complaint).advise("Get it with `ollama pull " + t.id + "`")
	}
	if !shown.Get("details").Exists() {
		return facts{protocol: chat{}}, nil // something in front of Ollama passes only Chat Completions on
	}

	f := facts{answered: true, protocol: ollama{}, window: t.ollamaWindow(ctx, c, shown)}
	if t.vendor.Server == ollamaServer && t.protocol == (chat{}) {
		f.protocol = nil // the user asked for it, and it cannot set a window
		f.window = 0
	}
	if !shown.Get("capabilities").Exists() {
		return f, nil
	}
	f.noTools = !can(shown, "tools")
	f.images = new(can(shown, "vision"))
	f.thinks = ThinksNever
	if can(shown, "thinking") {
		f.thinks = ThinksUnasked
	}
	if strings.Contains(shown.Get("template").Str, "ThinkLevel") {
		f.efforts = []string{"low", "medium", "high"}
	}
	return f, nil
}

func can(model gjson.Result, capability string) bool {
	listed := model.Get("capabilities").Array()
	return slices.ContainsFunc(listed, func(c gjson.Result) bool { return c.Str == capability })
}

// ollamaWindow takes the user's word where there is one, and otherwise what suits the machine. It is never more
// than the model was trained for.
func (t *target) ollamaWindow(ctx context.Context, c Credential, shown gjson.Result) int {
	shape := shown.Get("model_info").Map()
	number := func(name string) int64 { return shape[shape["general.architecture"].Str+"."+name].Int() }
	trained := int(number("context_length"))

	window := cmp.Or(t.configured.ContextWindow, modelfileWindow(shown.Get("parameters").Str), t.usualWindow)
	switch {
	case window > 0:
	case shown.Get("remote_host").Str != "": // it runs in Ollama's cloud
		window = cmp.Or(trained, mostOllamaWindow)
	case access.IsLoopback(t.base.Host):
		weights := t.listed(ctx, c, "/api/tags").Get("size").Int()
		window = windowFor(machineMemory(), weights, cacheBytesPerToken(number))
	default:
		window = remoteOllamaWindow
	}
	if t.configured.ContextWindow == 0 {
		// Asking for less than a loaded model has would only make Ollama load it again.
		window = max(window, int(t.listed(ctx, c, "/api/ps").Get("context_length").Int()))
	}
	return min(window, cmp.Or(trained, window))
}

// listed returns the model's entry in one of Ollama's lists, or nothing.
func (t *target) listed(ctx context.Context, c Credential, path string) gjson.Result {
	list, _ := t.query(ctx, c, path, nil) // these only refine a choice
	for _, m := range list.Get("models").Array() {
		if name := m.Get("name").Str; strings.EqualFold(name, t.id) || strings.EqualFold(name, t.id+":latest") {
			return m
		}
	}
	return gjson.Result{}
}

func modelfileWindow(parameters string) int {
	for line := range strings.Lines(parameters) {
		if fields := strings.Fields(line); len(fields) == 2 && fields[0] == "num_ctx" {
			window, _ := strconv.Atoi(fields[1])
			return window
		}
	}
	return 0
}

// cacheBytesPerToken is what a token of the window costs: a key and a value of 16-bit numbers in each layer.
func cacheBytesPerToken(number func(name string) int64) int64 {
	heads := max(1, number("attention.head_count"))
	headSize := cmp.Or(number("attention.key_length"), number("embedding_length")/heads)
	return number("block_count") * cmp.Or(number("attention.head_count_kv"), heads) * headSize * 2 * 2
}

// windowFor returns the largest window with which a model takes no more than half of the machine's memory.
func windowFor(memory, weights, perToken int64) int {
	if memory == 0 {
		return remoteOllamaWindow
	}
	window := mostOllamaWindow
	for window > leastOllamaWindow && weights+int64(window)*perToken > memory/2 {
		window /= 2
	}
	return window
}

// ollamaModels lists the models that can chat: those that have tools first, those in Ollama's cloud last,
// and otherwise the newest first. It reports false if the server is not Ollama.
func (e endpoint) ollamaModels(ctx context.Context, c Credential) (ids []string, ok bool) {
	tags, _ := e.query(ctx, c, "/api/tags", nil)
	var ranked [3][]string
	for _, m := range tags.Get("models").Array() {
		name := m.Get("name").Str
		remote := m.Get("remote_host").Exists()
		if !m.Get("capabilities").Exists() { // older versions say it only here
			m, _ = e.query(ctx, c, "/api/show", rawJSON(map[string]string{"model": name}))
		}
		chats := mayChat(name)
		if m.Get("capabilities").Exists() {
			chats = can(m, "completion")
		}
		switch {
		case !chats:
		case remote:
			ranked[2] = append(ranked[2], name)
		case can(m, "tools"):
			ranked[0] = append(ranked[0], name)
		default:
			ranked[1] = append(ranked[1], name)
		}
	}
	return slices.Concat(ranked[:]...), tags.Get("models").Exists()
}

// ollamaAddress reads OLLAMA_HOST as Ollama does. It is also the address that the server listens on, so it may
// lack a scheme, a port or a host.
func ollamaAddress(value string) string {
	scheme, rest, hasScheme := strings.Cut(strings.Trim(value, `"'`), "://")
	usualPort := map[string]string{"http": "80", "https": "443"}[scheme]
	if !hasScheme {
		scheme, rest, usualPort = "http", scheme, "11434"
	}
	rest, path, _ := strings.Cut(rest, "/")
	host, port, err := net.SplitHostPort(rest)
	if err != nil {
		host = strings.Trim(rest, "[]")
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return scheme + "://" + net.JoinHostPort(host, cmp.Or(port, usualPort)) + "/" + path
}

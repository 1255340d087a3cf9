package model

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/palyra/palyra/pkg/store/config"
)

// served plays a server that has an API of its own. pkg/dev/live runs the real ones.
type served struct {
	*fixture
	url    string
	router *Router

	mu     sync.Mutex
	bodies []gjson.Result // of the requests to chat
}

// newServed answers a path from pages, or as "PATH MODEL" for the model in the request. Chats get replies in turn.
func newServed(t *testing.T, header http.Header, pages map[string]string, replies ...string) *served {
	s := &served{fixture: &fixture{tb: t}, router: newRouter(t, &config.Config{}, nil)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header()["Server"] = header["Server"]
		s.mu.Lock()
		defer s.mu.Unlock()
		if strings.Contains(r.URL.Path, "/chat") {
			s.bodies = append(s.bodies, gjson.ParseBytes(body))
			fmt.Fprint(w, replies[min(len(s.bodies), len(replies))-1])
		} else if page := cmp.Or(pages[r.URL.Path+" "+gjson.GetBytes(body, "model").Str], pages[r.URL.Path]); page != "" {
			fmt.Fprint(w, page)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *served) use(name, variable string) *served {
	s.route = resolve(s.tb, s.router, name, Env{variable: s.url})
	return s
}

func (s *served) sent(path string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.bodies[len(s.bodies)-1].Get(path).String()
}

var toolless = map[string]string{"/props": `{"chat_template":"{{x}}","chat_template_caps":{"supports_tools":false},` +
	`"modalities":{"vision":false},"default_generation_settings":{"n_ctx":8192}}`}

// letters streams a text a character at a time.
func letters(text string, end ...string) string {
	var events []string
	for _, r := range text {
		events = append(events, content(string(r)))
	}
	return stream(append(append(events, cmp.Or(append(end, finished)...)), done)...).Body
}

func TestATemplateWithoutToolsGetsThemInThePrompt(t *testing.T) {
	s := newServed(t, nil, toolless,
		letters(`{"name": "read", "arguments": {"path": "a"}}`),
		letters(`{ "name":"final_answer",`+"\n"+`"arguments": {"text": "caf\u00e9 \"\ud83d\ude00\"\n"}}`),
	).use("llamacpp/m", "LLAMACPP_BASE_URL")
	equal(t, "inspection", s.route.Inspect(t.Context(), nil), nil)
	info := s.route.Info()
	equal(t, "what it can do", fmt.Sprintf("%d %t %t %s", info.ContextWindow, info.Images, info.ToolsInPrompt, info.Thinks), "8192 false true never")

	req := request()
	req.Examples = []Example{{Request: "shown", Steps: []Step{{Tool: "list", Input: "{}"}}}, {Request: "hidden", Steps: []Step{{Tool: "absent"}}}}
	resp := s.ask(req)
	equal(t, "call", outline(resp), `read{"path": "a"}`)
	equal(t, "shown of it", s.shown(TextEvent), "")
	equal(t, "native tools", s.sent("tools"), "")
	equal(t, "choices", s.sent("response_format.json_schema.schema.anyOf.#.properties.name.const"), `["read","list","final_answer"]`)
	equal(t, "examples", s.sent("messages.#.role")+s.sent("messages.1.content"), `["system","user","assistant","user"]shown`)
	contains(t, s.sent("messages.0.content"), "Be brief.", "- read(path?, n?): Read.")

	equal(t, "answer", outline(s.ask(followUp(resp))), "café \"😀\"\n")
	equal(t, "streamed", s.shown(TextEvent)+fmt.Sprint(len(s.events) > 5), "café \"😀\"\ntrue")
	equal(t, "the call in the history", s.sent("messages.2.content"), `{"name": "read", "arguments": {"path": "a"}}`)
	contains(t, s.sent("messages.3.content"), "Result of read:\nran read", "The request was: hi")
}

func TestATemplateThatListsToolsNeedsAPlaceForCallsToo(t *testing.T) {
	for calls, inPrompt := range map[string]bool{`,"supports_tool_calls":false`: true, `,"supports_tool_calls":true`: false, "": false} {
		props := `{"chat_template":"{{tools}}","chat_template_caps":{"supports_tools":true` + calls + `}}`
		s := newServed(t, nil, map[string]string{"/props": props}).use("llamacpp/m", "LLAMACPP_BASE_URL")
		equal(t, "inspection", s.route.Inspect(t.Context(), nil), nil)
		equal(t, props, s.route.Info().ToolsInPrompt, inPrompt)
	}
}

func TestNoConnectionToLlamaCppIsUsedAgainAfterAStream(t *testing.T) {
	type streamedKey struct{}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		streamed := r.Context().Value(streamedKey{}).(*bool)
		if *streamed {
			panic(http.ErrAbortHandler)
		}
		if r.Method == http.MethodGet {
			fmt.Fprint(w, toolless["/props"])
			return
		}
		*streamed = true
		fmt.Fprint(w, letters(spelledAnswer("hi")))
	}))
	server.Config.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
		return context.WithValue(ctx, streamedKey{}, new(bool))
	}
	server.Start()
	t.Cleanup(server.Close)
	s := newServed(t, nil, nil)
	s.url = server.URL
	s.use("llamacpp/m", "LLAMACPP_BASE_URL")
	for range 3 {
		equal(t, "answer and retries", outline(s.ask(request()))+s.shown(RetryEvent), "hi")
	}
}

func TestAModelThatOnlyTalksOfTheJobFails(t *testing.T) {
	s := newServed(t, nil, toolless, letters("The file is empty.")).use("llamacpp/m", "LLAMACPP_BASE_URL")
	s.fail(request(), Unavailable, "neither a tool call nor an answer")
	equal(t, "shown", s.shown(TextEvent), "")

	s = newServed(t, nil, toolless, letters(`{"name":"read","arguments":{"path":"aaa`, finish("length"))).use("llamacpp/m", "LLAMACPP_BASE_URL")
	equal(t, "a call that is cut short", s.ask(request()).Stop, StopMaxTokens)
}

func TestLlamaCppIsRecognizedUnderAnyName(t *testing.T) {
	called := letters(`{"name":"list","arguments":{}}`)
	invented := whole(content("It is empty."), `{"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":4},"timings":{"prompt_n":9}}`).Body
	for name, s := range map[string]*served{
		"by its header":            newServed(t, http.Header{"Server": {"llama.cpp"}}, toolless, invented, called),
		"behind a proxy":           newServed(t, nil, toolless, invented, called),
		"behind one that hides it": newServed(t, nil, nil, invented, invented, called),
	} {
		equal(t, name, outline(s.use("openai/m", "OPENAI_BASE_URL").ask(request())), "list{}")
		equal(t, name+", shown", s.shown(TextEvent), "")
		before := len(s.bodies)
		s.use("openai/m", "OPENAI_BASE_URL").ask(request())
		equal(t, name+", requests of the next run", len(s.bodies)-before, 1)
	}
}

func FuzzAReplyIsTheSameHoweverItIsCut(f *testing.F) {
	f.Add(`{"name":"final_answer","arguments":{"text":"a\u00e9\ud83d\ude00\\\"\ud83d"}}`, uint8(0))
	f.Add(`{"arguments":{"text":"late"},"name":"final_answer"}`, uint8(2))
	f.Add(`{"name":"read","arguments":7}`, uint8(1))
	f.Fuzz(func(t *testing.T, reply string, size uint8) {
		read := func(size int) string {
			r := replyReader{draft: &draft{emit: func(Event) {}}, tools: request().Tools}
			for i := 0; i < len(reply); i += size {
				r.feed(reply[i:min(i+size, len(reply))])
			}
			if failure := r.finish(); failure != nil {
				return failure.Message
			}
			return outline(r.response("m", r.tools))
		}
		equal(t, reply, read(1+int(size)), read(len(reply)))
	})
}

func ollamaPages(capabilities, parameters string) map[string]string {
	return map[string]string{
		"/api/show": `{"details":{},"capabilities":[` + capabilities + `],"parameters":"` + parameters + `",` +
			`"model_info":{"general.architecture":"x","x.context_length":12000}}`,
		"/api/show gone": `{"error":"model 'gone' not found"}`,
	}
}

const ollamaEnd = `{"done":true,"done_reason":"stop","prompt_eval_count":50,"eval_count":5}`

func TestOllamaGetsItsOwnProtocolAndAWindow(t *testing.T) {
	reply := `{"message":{"thinking":"hm"}}` + "\n" + `{"message":{"content":"On it","tool_calls":[{"function":{"name":"read","arguments":{"n":1}}}]}}` + "\n" + ollamaEnd
	s := newServed(t, nil, ollamaPages(`"completion","tools","vision","thinking"`, ""), reply).use("ollama/m", "OLLAMA_HOST")
	resp := s.ask(request())
	equal(t, "answer", fmt.Sprint(outline(resp), resp.Usage.Input, resp.Usage.Output), `(hm)|On it|read{"n":1}50 5`)
	equal(t, "request", s.sent("[options.num_ctx,truncate,shift,tools.#]"), "[12000,false,false,2]")
	equal(t, "window", s.route.Info().ContextWindow, 12000)

	s.ask(followUp(resp, Message{Role: User, Parts: []Part{{Kind: ImagePart, Image: &Image{"image/png", []byte("png")}}}}))
	equal(t, "history", s.sent("[messages.2.thinking,messages.2.tool_calls.0.function.arguments,messages.3.tool_name,messages.4.images]"),
		`["hm",{"n":1},"read",["cG5n"]]`)
	s.fail(request(user(strings.Repeat("word ", 12000))), Overflow, "window 12000")
	s.use("ollama/gone", "OLLAMA_BASE_URL").fail(request(), Unavailable, "ollama pull gone")
}

func TestOllamaFollowsTheModelsCapabilities(t *testing.T) {
	reply := `{"message":{"content":` + string(rawJSON(spelledAnswer("hi"))) + "}}\n" + ollamaEnd
	s := newServed(t, nil, ollamaPages(`"completion"`, `stop x\nnum_ctx 9000`), reply, `{"message":{"content":"{"},"done":true}`)
	s.router = newRouter(t, &config.Config{
		Profiles:  map[string]config.Profile{"deep": {Model: "ollama/m", Effort: "high"}},
		Providers: map[string]config.Provider{"ollama": quick()},
	}, nil)
	equal(t, "answer", outline(s.use("deep", "OLLAMA_BASE_URL").ask(request())), "hi")
	equal(t, "request", s.sent("[tools,think,options.num_ctx,format.anyOf.#]"), "[9000,3]")
	contains(t, s.shown(NoticeEvent), "does not think")
	s.fail(request(), Unavailable, "without a reason")
}

func TestOllamaIsRecognizedBehindOpenAIsVariables(t *testing.T) {
	blind := whole(`{"system_fingerprint":"fp_ollama","choices":[{"delta":{"content":"lost"}}]}`).Body
	s := newServed(t, nil, ollamaPages(`"tools"`, ""), blind, `{"message":{"content":"hi"}}`+"\n"+ollamaEnd)
	s.url += "/v1"
	equal(t, "answer", outline(s.use("openai/m", "OPENAI_BASE_URL").ask(request())), "hi")
	equal(t, "window", s.sent("options.num_ctx"), "12000")
}

func TestOllamasModelIsChosenByItsCapabilities(t *testing.T) {
	s := newServed(t, nil, map[string]string{
		"/api/tags": `{"models":[{"name":"vectors"},{"name":"cloud","remote_host":"h","capabilities":["completion","tools"]},` +
			`{"name":"newest","capabilities":["completion"]},{"name":"able"}]}`,
		"/api/show vectors": `{"capabilities":["embedding"]}`,
		"/api/show able":    `{"capabilities":["completion","tools"]}`,
	}).use("", "OLLAMA_BASE_URL")
	equal(t, "choice", s.route.Name(), "ollama/able")
	ids, _ := s.route.backends[0].(*target).models(t.Context())
	equal(t, "order", fmt.Sprint(ids), "[able newest cloud]")
}

func TestTheWindowSuitsTheMachine(t *testing.T) {
	const gib = 1 << 30
	shape := map[string]int64{"block_count": 32, "attention.head_count": 32, "attention.head_count_kv": 8, "embedding_length": 4096}
	perToken := cacheBytesPerToken(func(name string) int64 { return shape[name] })
	equal(t, "bytes for a token", perToken, 128<<10)
	for memory, want := range map[int64]int{8: 8192, 16: 16384, 32: 32768, 512: 32768, 0: 16384} {
		equal(t, fmt.Sprint(memory, " GiB"), windowFor(memory*gib, 5*gib, perToken), want)
	}
}

func TestOllamaHostIsReadAsOllamaReadsIt(t *testing.T) {
	for value, want := range map[string]string{
		"0.0.0.0": "http://127.0.0.1:11434/", ":8000": "http://127.0.0.1:8000/", "[::]:1": "http://127.0.0.1:1/",
		"box": "http://box:11434/", `"box:1"`: "http://box:1/", "https://box/llm": "https://box:443/llm", "::1": "http://[::1]:11434/",
	} {
		equal(t, value, ollamaAddress(value), want)
	}
	env := Env{"OLLAMA_HOST": "mine.invalid"}
	configured := newRouter(t, &config.Config{Providers: map[string]config.Provider{"ollama": {BaseURL: "http://set.invalid"}}}, nil)
	equal(t, "beside the config", resolve(t, configured, "ollama/m", env).backends[0].(*target).base.Host, "set.invalid")
	keyed := resolve(t, newRouter(t, nil, Env{"OLLAMA_API_KEY": "the daemon's"}), "ollama/m", env)
	equal(t, "with another's key", keyed.backends[0].(*target).base.Host, "127.0.0.1:11434")
}

func TestLMStudioSaysItsWindow(t *testing.T) {
	pages := map[string]string{"/api/v0/models": `{"data":[{"id":"other"},{"id":"m","type":"llm","loaded_context_length":4096}]}`}
	s := newServed(t, nil, pages).use("lmstudio/m", "LMSTUDIO_BASE_URL")
	equal(t, "inspection", s.route.Inspect(t.Context(), nil), nil)
	equal(t, "what it can do", fmt.Sprint(s.route.Info().ContextWindow, s.route.Info().Images), "4096 false")
}

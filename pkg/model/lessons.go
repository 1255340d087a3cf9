package model

import (
	"slices"
	"strings"
	"sync"

	"github.com/palyra/palyra/pkg/store/config"
)

// habits are the ways in which a server turned out to differ from what the config and the catalog say.
type habits struct {
	// flipped are quirks that it has though they are not listed, or lacks though they are.
	flipped []config.Quirk
	// server is what it was recognized as.
	server        serverKind
	responses     bool // it wants the Responses protocol
	noEffort      bool
	noPatchType   bool
	toolsInPrompt bool
}

// lessons are what one route has learned of a model and its server.
type lessons struct {
	mu sync.Mutex // guards the rest
	habits
	facts *facts // nil until the server has been asked
	// tried are the changes made so far. Each is made once, so retries of this kind come to an end.
	tried []string
	stale map[string]bool // digests of refused Replays
	told  []string        // notes that the user has had
}

// quirkSigns are words in a refusal that give a quirk away.
var quirkSigns = []struct {
	words string
	quirk config.Quirk
}{
	{"reasoning_content", config.ReplayReasoning},
	{"max_completion_tokens", config.MaxCompletionTokens},
	{"stream_options", config.NoStreamOptions},
	{"prompt_cache_key", config.PromptCacheKey},
	{"reasoning.summary", config.NoReasoningSummary},
	{"adaptive.display", config.NoReasoningSummary},
	{"eager_input_streaming", config.NoEagerInput},
	{"with a length of 9", config.ShortIDs},
	{"role 'user' after role 'tool'", config.AssistantAfterTool},
}

// once reports whether a change is yet to be tried, and counts it as tried.
func (l *lessons) once(change string) bool {
	if slices.Contains(l.tried, change) {
		return false
	}
	l.tried = append(l.tried, change)
	return true
}

// learn changes how requests are made, if a failure shows what to change. It returns what comes next, or "".
func (t *target) learn(failure *Error, p *prompt) (next string) {
	l := t.learned
	l.mu.Lock()
	defer l.mu.Unlock()
	switch said := failure.said; {
	case failure.server != "" && p.server == "" && l.once("server"):
		l.server = failure.server
		l.facts = nil
		return "Asking it what the model can do."
	case failure.noTools && !p.info.ToolsInPrompt && l.once("tools"):
		l.toolsInPrompt = true
		return "Describing the tools in the prompt instead."
	case failure.Kind != Rejected:
		return ""
	case p.isChat() && strings.Contains(said, "/v1/responses") && l.once("responses"):
		l.responses = true
		return "Using the Responses API instead."
	case p.protocol == responses{} && strings.Contains(said, patchTool) && l.once(patchTool):
		l.noPatchType = true
		return "Offering apply_patch as a function instead."
	case l.flipQuirk(said), l.dropEffort(said, p), l.dropThinking(said, p):
		return "Trying again in a form that it may accept."
	}
	return ""
}

func (l *lessons) flipQuirk(said string) bool {
	for _, sign := range quirkSigns {
		if !strings.Contains(said, sign.words) || !l.once(string(sign.quirk)) {
			continue
		}
		if at := slices.Index(l.flipped, sign.quirk); at >= 0 {
			l.flipped = slices.Concat(l.flipped[:at], l.flipped[at+1:])
		} else {
			l.flipped = append(slices.Clip(l.flipped), sign.quirk)
		}
		return true
	}
	return false
}

func (l *lessons) dropEffort(said string, p *prompt) bool {
	sent := p.effort != effort{} || p.info.Thinks.byDefault() && !p.isChat()
	blamed := containsAny(said, "effort", "thinking.type", "adaptive", "does not support thinking", "think value")
	if !sent || !blamed || !l.once("effort") {
		return false
	}
	l.noEffort = true
	return true
}

func (l *lessons) dropThinking(said string, p *prompt) (found bool) {
	if !containsAny(said, "signature", "different conversation", "encrypted", "thinking", "reasoning") {
		return false
	}
	for _, turn := range p.turns {
		for _, it := range turn.items {
			if it.Replay != nil && turn.role == Assistant {
				found = true
			}
		}
	}
	// Those that bind left out go too, or they would take the place of the refused ones.
	for _, m := range p.request.Messages {
		for _, part := range m.Parts {
			if found && part.Replay != nil {
				l.stale[digest(string(part.Replay), 32)] = true
			}
		}
	}
	return found
}

// tell emits the notes that the user has not had yet.
func (t *target) tell(notes []string, emit func(Event)) {
	for _, note := range notes {
		t.learned.mu.Lock()
		told := slices.Contains(t.learned.told, note)
		if !told {
			t.learned.told = append(t.learned.told, note)
		}
		t.learned.mu.Unlock()
		if !told {
			emit(Event{Kind: NoticeEvent, Text: t.name + " " + note + "."})
		}
	}
}

// maxHabits bounds the models whose habits a router remembers. Past it, they are learned again.
const maxHabits = 256

// habitBook keeps the habits that led to an answer, so that later runs are not refused first.
type habitBook struct {
	mu      sync.Mutex // guards byModel
	byModel map[string]habits
}

func (b *habitBook) get(key string) habits {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.byModel[key]
}

func (b *habitBook) put(key string, h habits) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.byModel == nil || len(b.byModel) >= maxHabits {
		b.byModel = map[string]habits{}
	}
	b.byModel[key] = h
}

// remember is called once a request has worked.
func (t *target) remember() {
	t.learned.mu.Lock()
	defer t.learned.mu.Unlock()
	if len(t.learned.tried) > 0 && t.habitKey != "" {
		t.router.habits.put(t.habitKey, t.learned.habits)
	}
}

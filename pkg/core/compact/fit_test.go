package compact

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/palyra/palyra/pkg/model"
)

func resultOf(text string, images int) model.Message {
	result := &model.ToolResult{Text: text, Images: make([]model.Image, images)}
	return model.Message{Role: model.User, Parts: []model.Part{{Kind: model.ResultPart, Result: result}}}
}

func numbered(lines int) string {
	var b strings.Builder
	for i := range lines {
		fmt.Fprintf(&b, "line %d\n", i+1)
	}
	return b.String()
}

func TestACutNamesItsLinesAndSparesShortResults(t *testing.T) {
	long := numbered(3000)
	given := []model.Message{{Role: model.Assistant}, resultOf(long, 0), resultOf("short", 0), resultOf("page", 5)}
	fitted := FitResults(model.Request{Messages: given}, 8000).Messages
	got := fitted[1].Parts[0].Result.Text

	var first, last int
	_, note, _ := strings.Cut(got, "[… ")
	if _, err := fmt.Sscanf(note, "Lines %d to %d", &first, &last); err != nil {
		t.Fatalf("%v in %q", err, note)
	}
	if !strings.Contains(got, fmt.Sprintf("line %d\n[…", first-1)) || !strings.Contains(got, fmt.Sprintf("…]\nline %d\n", last+1)) {
		t.Errorf("lines %d to %d are not the ones that were cut", first, last)
	}
	if page := fitted[3].Parts[0].Result; len(page.Images) != 1 || !strings.Contains(page.Text, "last 4 images") {
		t.Errorf("the page has %d images, and says %q", len(page.Images), page.Text)
	}
	if fitted[2].Parts[0].Result.Text != "short" || given[1].Parts[0].Result.Text != long {
		t.Error("the short result or the caller's copy was changed")
	}
}

func TestResultsKeepToTheirShareAndLaterOnesChangeNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		window := 2000 + random.IntN(30000)
		messages := []model.Message{{Role: model.Assistant}}
		for range 1 + random.IntN(6) {
			piece := func() string {
				return strings.Repeat([]string{"a", "é", "語\n", "word\n"}[random.IntN(4)], random.IntN(4000))
			}
			messages = append(messages, resultOf(piece()+piece(), 0))
		}
		fitted := FitResults(model.Request{Messages: messages}, window).Messages
		if size := tokens(fitted); size > window/2+50 {
			t.Fatalf("results take %d tokens of a window of %d", size, window)
		}
		longer := append(messages, model.Message{Role: model.Assistant}, resultOf(numbered(5000), 0))
		if again := FitResults(model.Request{Messages: longer}, window).Messages; !reflect.DeepEqual(again[:len(fitted)], fitted) {
			t.Fatal("a later result changed an earlier cut, which would miss the provider's cache")
		}
	}
}

func TestThePromptAndTheToolsFitASmallWindow(t *testing.T) {
	schema := `{"properties":{"z":{"description":"` + strings.Repeat("long ", 900) + `"},"description":{"type":"string"}}}`
	given := model.Request{System: numbered(2000), Tools: []model.ToolSpec{{Name: "t", Description: "Does it. At length.", Schema: []byte(schema)}}}
	if same, note := FitPrompt(given, 100_000); note != "" || !reflect.DeepEqual(same, given) {
		t.Errorf("a large window changed the request: %s", note)
	}

	fitted, note := FitPrompt(given, 4096)
	if size := textTokens(fitted.System); size > 1024 || size < 800 || !strings.Contains(note, "AGENTS.md") {
		t.Errorf("the system prompt has %d tokens, and the note is %q", size, note)
	}
	const want = `Does it {"properties":{"z":{"description":""},"description":{"type":"string"}}}`
	if got := fitted.Tools[0].Description + " " + string(fitted.Tools[0].Schema); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if again, note := FitPrompt(fitted, 4096); note != "" || !reflect.DeepEqual(again, fitted) {
		t.Errorf("fitting twice changed more: %s", note)
	}
}

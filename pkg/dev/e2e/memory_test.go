package e2e

import (
	"fmt"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/embed/embedtest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

// callsOnce is a model that calls an on-demand tool when the prompt is "do", and otherwise just answers.
func callsOnce(tool, input string) modeltest.Script {
	return func(r modeltest.Request) modeltest.Turn {
		if r.LastUserText == "do" && r.Step == 0 {
			return modeltest.Turn{Calls: []modeltest.Call{{Name: "call_tool", Input: fmt.Sprintf(`{"name":%q,"input":%s}`, tool, input)}}}
		}
		return palyratest.Say("finished")
	}
}

func lastRequestTo(s *modeltest.Server) modeltest.Request {
	all := s.Requests()
	return all[len(all)-1]
}

func TestMemoryIsRecalledByMeaningAfterARestart(t *testing.T) {
	t.Parallel()
	folder := embedtest.Folder(t)
	h, model := palyratest.WithModel(t, callsOnce("memory_save", `{"text":"Ana is allergic to peanuts."}`))
	h.Configure(fmt.Sprintf("[memory]\nmodel = %q\n", folder))
	h.OK("agent", "run", "do")
	h.OK("memory", "add", "Staging listens on port 5433.")
	h.Kill()
	h.OK("agent", "run", "Which snacks could make her sick?")
	asked := lastRequestTo(model)
	contains(t, "the prompt", asked.LastUserText, "allergic to peanuts")
	lacks(t, "the prompt", asked.LastUserText, "port 5433")
	if asked.System != model.Requests()[0].System {
		t.Error("recall changed the cached prefix")
	}
}

func TestMemoryOfASessionStaysInItAndGoesWithIt(t *testing.T) {
	t.Parallel()
	h, model := palyratest.WithModel(t, callsOnce("memory_save", `{"text":"The codeword is quagga.","scope":"session"}`))
	h.OK("agent", "run", "--session-key", "one", "do")
	h.OK("agent", "run", "--session-key", "two", "codeword?")
	lacks(t, "another session's prompt", lastRequestTo(model).LastUserText, "quagga")
	h.OK("agent", "run", "--session-key", "one", "codeword?")
	contains(t, "its own prompt", lastRequestTo(model).LastUserText, "quagga")
	lacks(t, "a plain search", h.OK("memory", "search", "codeword"), "quagga")
	contains(t, "its search", h.OK("memory", "search", "--session", "one", "codeword"), "quagga")
	h.OK("sessions", "delete", "one", "--yes")
	if files := h.Holding("quagga"); len(files) > 0 {
		t.Errorf("%v still hold the memory", files)
	}
}

func TestMemoryCommands(t *testing.T) {
	t.Parallel()
	h := palyratest.New(t)
	h.Write("notes/home.md", "\ufeff# Home\r\nThe dog is Biscuit.\r\n# Car\r\nIt shows E4012.\r\n")
	h.Write("notes/more.jsonl", `{"text":"Tea, no sugar","key":"tea","source":"chat","tags":["Food"]}`)
	h.Write("bad.jsonl", "{\"text\":\"fine\"}\n{oops")
	h.Fails(2, "bad.jsonl:2", "memory", "import", "notes", "bad.jsonl")
	contains(t, "import", h.OK("memory", "import", "notes"), "added: 3")
	h.Write("notes/home.md", "# Home\nThe dog is Biscuit.\n")
	contains(t, "import again", h.OK("memory", "import", "notes"), "added: 0, updated: 0, unchanged: 2, removed: 1")
	found := h.Run("memory", "search", "Biscuit", "--output", "json")
	contains(t, "search", found.Stdout+found.Stderr, `"key"`, `"text"`, `"source"`, `"score"`, "keyword only")
	h.Fails(1, "PALYRA_DISCOVER=off", "memory", "reindex")

	h.Configure(fmt.Sprintf("[memory]\nmodel = \"m\"\nbase_url = %q\n", embedtest.Serve(t, "dog puppy")))
	contains(t, "reindex", h.OK("memory", "reindex"), "indexed: 2")
	contains(t, "search by meaning", h.OK("memory", "search", "puppy"), "Biscuit")
	if m := palyratest.Get[v1.MemoryItem](h, "memory", "edit", "tea", "--text", "Coffee", "--expires", "7d"); m.Text != "Coffee" || m.Tags[0] != "food" || m.ExpireTime == nil {
		t.Errorf("got %v", m)
	}
	h.Write("all.jsonl", h.OK("memory", "export"))
	h.Fails(2, "--yes", "memory", "purge", "--all")
	h.OK("memory", "delete", "tea")
	contains(t, "purge", h.OK("memory", "purge", "--all", "--yes"), "forgotten: 1")
	h.OK("memory", "import", "all.jsonl")
	contains(t, "the restored item", h.OK("memory", "show", "tea"), "Coffee", "food", "expires")
}

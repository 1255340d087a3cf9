//go:build live

package live

import (
	"os"
	"strings"
	"testing"

	pt "github.com/palyra/palyra/pkg/dev/palyratest"
)

// job is a small piece of work, with the way to tell that it was done.
type job struct {
	name, prompt string
	files        map[string]string
	// says must be in the answer.
	says string
	// file must then hold each of holds, and not lacks.
	file  string
	holds []string
	lacks string
}

// tenJobs were fixed before any prompt was tuned. Tune on other jobs, so that these stay a fair measure.
var tenJobs = []job{
	{
		name:   "read a word",
		prompt: "Read notes.txt and tell me the code word.",
		files:  map[string]string{"notes.txt": "Meeting at noon.\nThe code word is marmalade.\n"},
		says:   "marmalade",
	},
	{
		name:   "read a setting",
		prompt: "Which port does config/server.ini set?",
		files:  map[string]string{"config/server.ini": "[server]\nhost = localhost\nport = 7312\nworkers = 4\n"},
		says:   "7312",
	},
	{
		name:   "write a word",
		prompt: "Create a file named hello.txt that contains the word pineapple.",
		file:   "hello.txt",
		holds:  []string{"pineapple"},
	},
	{
		name:   "write a list",
		prompt: "Write a shopping list with eggs, flour and milk, one on each line, to shopping.md.",
		file:   "shopping.md",
		holds:  []string{"eggs", "flour", "milk"},
	},
	{
		name:   "edit a word",
		prompt: "In story.txt, replace the word cat with dog.",
		files:  map[string]string{"story.txt": "The cat sat by the window.\nIt was raining.\n"},
		file:   "story.txt",
		holds:  []string{"the dog sat by the window", "it was raining"},
		lacks:  "cat",
	},
	{
		name:   "edit a setting",
		prompt: "Change the timeout in settings.toml to 60.",
		files:  map[string]string{"settings.toml": "name = \"demo\"\ntimeout = 30\nretries = 2\n"},
		file:   "settings.toml",
		holds:  []string{"timeout = 60", "retries = 2"},
		lacks:  "30",
	},
	{
		name:   "search for a word",
		prompt: "Search the files for the word walrus, and tell me which file has it.",
		files:  map[string]string{"north.txt": "seal\n", "east.txt": "otter\n", "zoo/kestrel.txt": "A walrus lives here.\n"},
		says:   "kestrel",
	},
	{
		name:   "find a file",
		prompt: "List the files in this folder, and tell me the name of the CSV file.",
		files:  map[string]string{"readme.md": "Figures.\n", "harvest.csv": "a,b\n", "main.py": "pass\n"},
		says:   "harvest",
	},
	{
		name:   "run a script",
		prompt: "Run the command `sh total.sh` and tell me what it prints.",
		files:  map[string]string{"total.sh": "echo $((1234 * 7))\n"},
		says:   "8638",
	},
	{
		name:   "run a copy",
		prompt: "Use a shell command to copy report.txt to backup.txt.",
		files:  map[string]string{"report.txt": "Sales rose by nine percent.\n"},
		file:   "backup.txt",
		holds:  []string{"sales rose by nine percent"},
	},
}

// do runs the job in a new session and an emptied workspace. It is done if its outcome is right and the run exits 0.
func (j job) do(tb testing.TB, h *pt.Home, model string) (done bool) {
	tb.Helper()
	if err := os.RemoveAll(h.Workspace); err != nil {
		tb.Fatal(err)
	}
	if err := os.Mkdir(h.Workspace, 0o755); err != nil {
		tb.Fatal(err)
	}
	for name, content := range j.files {
		h.Write(name, content)
	}

	r := run(tb, h, "agent", "run", "--model", model, j.prompt)
	done = r.Code == 0 && strings.Contains(strings.ToLower(r.Stdout), j.says)
	if j.file != "" {
		content := strings.ToLower(h.Read(j.file))
		for _, part := range j.holds {
			done = done && strings.Contains(content, part)
		}
		done = done && (j.lacks == "" || !strings.Contains(content, j.lacks))
	}
	tb.Logf("%s: done=%v\n%v", j.name, done, r)
	return done
}

// BenchmarkTenJobs counts the jobs that a model gets done. PALYRA_TEST_MODEL names another model than the usual one.
func BenchmarkTenJobs(b *testing.B) {
	h, model := newHome(b), os.Getenv("PALYRA_TEST_MODEL")
	if model == "" {
		model = localModel(b)
	} else {
		h.Env = append(os.Environ(), h.Env...) // for its key
	}
	done := 0
	for range b.N {
		for _, j := range tenJobs {
			if j.do(b, h, model) {
				done++
			}
		}
	}
	b.ReportMetric(float64(done)/float64(b.N), "done/10")
}

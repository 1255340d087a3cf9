package sandbox

import "testing"

func TestOnlyEverydaySettingsOfGitMayChange(t *testing.T) {
	const before = "[core]\n\tbare = false\n[remote \"origin\"]\n\turl = /far\n"
	for added, want := range map[string]bool{
		"[user]\n\tname = A B\n\temail = a@example.invalid\n":           true,
		"[branch \"a/b\"]\n\tremote = origin\n\tmerge = refs/heads/b\n": true,
		"[branch \"a\"]\n\tremote = ./planted\n":                        false,
		"[branch \"a\"]\n\tmergeOptions = -s x\n":                       false,
		"[user]\n\tsigningKey = x\n":                                    false,
		"[core]\n\tfsmonitor = x\n":                                     false,
		"[user][core]fsmonitor = x\n":                                   false,
		"[user]\n\tname = a\r[core]\n":                                  false,
		"[user]\n\tname = a\\\n":                                        false,
		"\tname = a\n":                                                  false,
	} {
		if got := isEverydayChange(before, before+added); got != want {
			t.Errorf("adding %q: got %v, want %v", added, got, want)
		}
	}
	if isEverydayChange("[core]\n\thooksPath = x\n", "[core]\n[user]\n\thooksPath = x\n") {
		t.Error("a setting may be moved to a section where it has no effect")
	}
}

package tool

import (
	"fmt"
	"strings"
	"testing"
)

func TestASearchForToolsSaysHowManyMoreMatch(t *testing.T) {
	for past := range 2 {
		var tools []Tool
		for i := range MaxFound + past {
			tools = append(tools, Tool{Spec: Spec{Name: fmt.Sprint("web", i)}})
		}
		if got := describe(tools, "web"); strings.Count(got, "web") != MaxFound || strings.Contains(got, "1 more match") != (past == 1) {
			t.Errorf("%d past the limit: got %q", past, got)
		}
	}
}

func TestToolsAreSelectedInAnyCase(t *testing.T) {
	if !Selects([]string{"Read_*"}, "read_file") || Selects([]string{"Read_*"}, "shell") || !Selects(nil, "shell") {
		t.Error("a list selects the wrong tools")
	}
}

package archtest

import (
	"os"
	"strings"
	"testing"
)

func TestTheArchitecturePageNamesEveryPackage(t *testing.T) {
	page, err := os.ReadFile("../../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	folders, err := os.ReadDir("../..")
	if err != nil {
		t.Fatal(err)
	}
	for _, folder := range folders {
		if name := folder.Name(); folder.IsDir() && !strings.Contains(string(page), "`"+name+"`") && !strings.Contains(string(page), "`pkg/"+name+"`") {
			t.Errorf("docs/architecture.md does not place pkg/%s", name)
		}
	}
}

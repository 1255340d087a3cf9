package chat

import (
	"fmt"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

func TestTheListOfChangesSaysWhereItEnds(t *testing.T) {
	h, _ := pt.WithModel(t, modeltest.ByStep(pt.Shell(fmt.Sprintf("touch $(seq %d)", MaxListed+1)), pt.Say("ok")))
	c := &Chat{Client: h.Client(), Workspace: h.Workspace}
	c.Session = pt.Get[v1.RunResponse](h, "agent", "run", "--approval-mode", "allow", "go").SessionId.Ulid
	if got := strings.Count(typist(t, c)("/workspace", "chat.MaxListed").Text, "**create**"); got != MaxListed {
		t.Errorf("it lists %d files", got)
	}
}

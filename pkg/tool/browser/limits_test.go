package browser

import (
	"fmt"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
)

func TestAProfilesNameHasALimit(t *testing.T) {
	_, err := new(Service).CreateSession(t.Context(), &v1.BrowserServiceCreateSessionRequest{Profile: strings.Repeat("p", MaxProfileBytes+1)})
	if !strings.Contains(fmt.Sprint(err), "browser.MaxProfileBytes") {
		t.Errorf("got %v", err)
	}
}

package shell

import (
	"fmt"
	"strings"
	"testing"
)

func TestOnlyACommandInTheForegroundHasATimeoutByDefault(t *testing.T) {
	if a, b, c := (input{}).wait().limit, (input{Background: true}).timeout(), (input{Timeout: MaxTimeout.Seconds()}).timeout(); a != DefaultTimeout || b != 0 || c != MaxTimeout {
		t.Errorf("got %v, %v and %v", a, b, c)
	}
	if schema := string(New(nil).Tools()[0].Schema); !strings.Contains(schema, fmt.Sprint("Default ", DefaultTimeout.Seconds())) {
		t.Errorf("the model is told %s", schema)
	}
}

package mcpserver

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	pt "github.com/palyra/palyra/pkg/dev/palyratest"
)

func TestAWaitHasADefaultAndABound(t *testing.T) {
	usual, _ := waiting{}.duration()
	longest, _ := waiting{new(MaxWait.Seconds())}.duration()
	if _, err := (waiting{new(MaxWait.Seconds() + 1)}).duration(); usual != DefaultWait || longest != MaxWait || !strings.Contains(fmt.Sprint(err), "MaxWait") {
		t.Errorf("got %v, %v and %v", usual, longest, err)
	}
	if told := reflect.TypeFor[waiting]().Field(0).Tag.Get("jsonschema"); !strings.Contains(told, fmt.Sprint(" ", DefaultWait.Seconds(), " by default")) {
		t.Errorf("clients are told %q", told)
	}
}

func TestSettingsExactlyAtTheLimitAreRead(t *testing.T) {
	pt.Slow(t, "it parses 32 MiB")
	const file = `{"servers":{"a":{"command":"x"}}}`
	if got, err := ParseSettings([]byte(file+strings.Repeat(" ", MaxImportBytes-len(file))), nil); len(got) != 1 {
		t.Errorf("got %v, %v", got, err)
	}
}

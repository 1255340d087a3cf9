package mcp

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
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

package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnMCPServersNameHasALimit(t *testing.T) {
	s, name := MCPServer{Command: "x"}, strings.Repeat("n", MaxMCPNameBytes)
	if at, past := s.Check(name), s.Check(name+"n"); at != nil || !strings.Contains(fmt.Sprint(past), "config.MaxMCPNameBytes") {
		t.Errorf("got %v and %v", at, past)
	}
}

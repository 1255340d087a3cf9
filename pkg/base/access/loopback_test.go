package access

import (
	"strings"
	"testing"
)

func TestOnlyThisMachineCounts(t *testing.T) {
	for hosts, want := range map[string]bool{
		"localhost LOCALHOST:80 127.0.0.1 127.8.0.1:1 ::1 [::1] [::1]:80":      true,
		":80 0.0.0.0:80 [::]:80 localhost.example 127.0.0.1.example 192.0.2.1": false,
	} {
		for host := range strings.FieldsSeq(hosts) {
			if IsLoopback(host) != want {
				t.Errorf("IsLoopback(%q) = %v", host, !want)
			}
		}
	}
}

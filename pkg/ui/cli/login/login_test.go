package login

import (
	"encoding/xml"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestOddPathsStayTextAndKeysStayOut(t *testing.T) {
	t.Parallel()
	env := map[string]string{"HOME": "/u", "PALYRA_HOME": "/a \"b\" 100%\n<&>", "OPENAI_API_KEY": "secret"}
	getenv := func(name string) string { return env[name] }
	s, err := For("linux", "/my bin/palyra", getenv)
	if want := "ExecStart=\"/my bin/palyra\" daemon\n" + `Environment="PALYRA_HOME=/a \"b\" 100%%\n<&>"` + "\nRestart="; err != nil || !strings.Contains(s.Content, want) {
		t.Errorf("got %v, %v", s, err)
	}
	s, _ = For("darwin", "/a&b/palyra", getenv)
	var plist struct {
		Arguments []string `xml:"dict>array>string"`
		Values    []string `xml:"dict>dict>string"`
	}
	err = xml.Unmarshal([]byte(s.Content), &plist)
	if !slices.Equal(plist.Arguments, []string{"/a&b/palyra", "daemon"}) || !slices.Equal(plist.Values, []string{env["PALYRA_HOME"]}) {
		t.Errorf("got %q, %v", plist, err)
	}
	if _, err := For("windows", "palyra", getenv); err == nil {
		t.Error("windows got a service")
	}
}

func TestTheServiceGetsTheProxyAndTheAuthorities(t *testing.T) {
	t.Parallel()
	env := map[string]string{"HOME": "/u", "https_proxy": "http://proxy.invalid:3128", "SSL_CERT_FILE": "ca.pem"}
	s, err := For("linux", "/palyra", func(name string) string { return env[name] })
	if err != nil {
		t.Fatal(err)
	}
	authority, _ := filepath.Abs("ca.pem")
	for _, want := range []string{`"https_proxy=http://proxy.invalid:3128"`, `"SSL_CERT_FILE=` + authority + `"`} {
		if !strings.Contains(s.Content, want) {
			t.Errorf("the unit lacks %s:\n%s", want, s.Content)
		}
	}
}

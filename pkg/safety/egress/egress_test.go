package egress

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"github.com/palyra/palyra/pkg/base/fault"
)

// fake returns a guard whose resolver gives the answers in turn, and which only records what it dials.
func fake(dialled *[]string, answers ...string) Guard {
	return Guard{
		Resolve: func(context.Context, string) (found []netip.Addr, _ error) {
			for a := range strings.FieldsSeq(answers[0]) {
				found = append(found, netip.MustParseAddr(a))
			}
			answers = answers[1:]
			return found, nil
		},
		Connect: func(_ context.Context, to netip.AddrPort) (net.Conn, error) {
			*dialled = append(*dialled, to.String())
			return nil, errors.New("no network")
		},
	}
}

func TestOnlyPublicAddressesAreDialled(t *testing.T) {
	for a := range strings.FieldsSeq(`127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 224.0.0.1
		255.255.255.255 ::1 :: fe80::1%eth0 fd00:ec2::254 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1::`) {
		var dialled []string
		if _, err := fake(&dialled, a).Dial(t.Context(), "tcp", "site.test:80"); !errors.Is(err, fault.ErrDenied) || dialled != nil {
			t.Errorf("%s: dialled %v, with %v", a, dialled, err)
		}
	}
}

func TestARebindingNameGetsNoFurther(t *testing.T) {
	var dialled []string
	g := fake(&dialled, "10.0.0.1 203.0.113.7 2001:db8::7", "127.0.0.1")
	_, _ = g.Dial(t.Context(), "tcp", "site.test:80")
	if _, err := g.Dial(t.Context(), "tcp", "site.test:80"); !errors.Is(err, fault.ErrDenied) || strings.Join(dialled, " ") != "203.0.113.7:80 [2001:db8::7]:80" {
		t.Errorf("dialled %v, then %v", dialled, err)
	}
}

func TestOwnPortsStayClosedWhenPrivateIsAllowed(t *testing.T) {
	g := Guard{Private: func(string) bool { return true }, Own: func() []string { return []string{"http://127.0.0.1:7420"} }}
	for to, closed := range map[string]bool{"localhost:7420": true, "0.0.0.0:07420": true, "[::ffff:127.0.0.2]:7420": true, "localhost:420": false, "203.0.113.7:7420": false} {
		if _, err := g.Check(t.Context(), to); errors.Is(err, fault.ErrDenied) != closed {
			t.Errorf("%s gave %v", to, err)
		}
	}
}

func TestParseURL(t *testing.T) {
	for raw, want := range map[string]string{
		" Example.com/A ": "https://example.com/A", "localhost:3000": "http://localhost:3000", "HTTP://a.test": "http://a.test",
		"file:///etc/passwd": "", "javascript:alert(1)": "", "chrome://version": "", "data:text/html,x": "", "about:blank": "", "": "",
	} {
		if u, err := ParseURL(raw); (err != nil) != (want == "") || err == nil && u.String() != want {
			t.Errorf("%q gave %v, %v; want %q", raw, u, err, want)
		}
	}
}

func FuzzParseURL(f *testing.F) {
	f.Add("a.test:80/x?y")
	f.Add("view-source:http://a.test")
	f.Add("HTTP://u:p@[::1]:8/a b")
	f.Fuzz(func(t *testing.T, raw string) {
		u, err := ParseURL(raw)
		if err != nil {
			return
		}
		// What is judged must be where a request made from its text goes.
		again, err := url.Parse(u.String())
		if u.Scheme != "http" && u.Scheme != "https" || err == nil && Destination(again) != Destination(u) {
			t.Errorf("%q gave %v, which reads as %v", raw, u, again)
		}
	})
}

package web

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/egress"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/tool"
)

func TestAPageThatNeverEndsIsGivenUp(t *testing.T) {
	for _, sent := range []string{"", "HTTP/1.1 200 OK\r\n\r\nthe start"} {
		synctest.Test(t, func(t *testing.T) {
			guard := egress.Guard{
				Private: func(string) bool { return true },
				Connect: func(context.Context, netip.AddrPort) (net.Conn, error) {
					near, far := net.Pipe()
					go func() {
						_, _ = http.ReadRequest(bufio.NewReader(far))
						_, _ = io.WriteString(far, sent)
					}()
					return near, nil
				},
				Resolve: func(context.Context, string) ([]netip.Addr, error) { return []netip.Addr{netip.IPv6Loopback()}, nil },
			}
			began := time.Now()
			if _, err := fetch(t.Context(), guard, &url.URL{Scheme: "http", Host: "a.test"}, 0); !strings.Contains(fmt.Sprint(err), "web.Timeout") || time.Since(began) != Timeout {
				t.Errorf("after %q and %v: got %v", sent, time.Since(began), err)
			}
		})
	}
}

func TestAPageExactlyAtTheLimitsIsWhole(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if left, _ := strconv.Atoi(r.URL.Path[1:]); left > 0 {
			http.Redirect(w, r, strconv.Itoa(left-1), http.StatusFound)
			return
		}
		_, _ = io.WriteString(w, strings.Repeat("x", MaxBytes-1)+"!")
	}))
	defer site.Close()
	for past := range 2 {
		u, _ := url.Parse(fmt.Sprint(site.URL, "/", MaxRedirects+past))
		got, err := fetch(t.Context(), egress.Guard{Private: func(string) bool { return true }}, u, 0)
		if strings.HasSuffix(got.Text, "!") != (past == 0) || strings.Contains(got.Text, "MaxBytes") || strings.Contains(fmt.Sprint(err), "web.MaxRedirects") != (past == 1) {
			t.Errorf("%d past the limit: got %.100q, %v", past, got.Text, err)
		}
	}
}

func TestASearchIsBounded(t *testing.T) {
	engine := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"results":[%s{}]}`, strings.Repeat(`{"url":"u"},`, MaxResults+1))
	}))
	defer engine.Close()
	s := Searcher{Settings: func() config.Search { return config.Search{Provider: "searxng", BaseURL: engine.URL} }}
	query := strings.Repeat("x", MaxQueryBytes)
	if _, err := s.prepare(t.Context(), new(tool.Env), searchInput{Query: query + "x"}); !strings.Contains(fmt.Sprint(err), "web.MaxQueryBytes") {
		t.Errorf("a long query: got %v", err)
	}
	action, err := s.prepare(t.Context(), new(tool.Env), searchInput{Query: query, Limit: MaxResults + 1})
	if err != nil {
		t.Fatal(err)
	}
	if got, err := action.Run(t.Context(), effect.Permit{}, nil); strings.Count(got.Text, "\nu\n") != MaxResults {
		t.Errorf("got %q, %v", got.Text, err)
	}
}

package canvas

import (
	"crypto/sha256"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
)

func TestAFreshLinkWorksForItsLifetime(t *testing.T) {
	s := &Store{Digest: func(data []byte) ([32]byte, error) { return sha256.Sum256(data), nil }}
	mux := http.NewServeMux()
	mux.Handle(Pattern, s)
	synctest.Test(t, func(t *testing.T) {
		c, _ := s.linked(&v1.Canvas{Id: ids.New().Proto()}, nil)
		if left := time.Until(s.expiry(ids.Of(c.Id), path.Base(c.Url))); left != LinkLifetime {
			t.Errorf("a fresh link has %v left", left)
		}
		time.Sleep(LinkLifetime + 1)
		response := httptest.NewRecorder()
		if mux.ServeHTTP(response, httptest.NewRequest(http.MethodGet, c.Url, nil)); response.Code != http.StatusForbidden || !strings.Contains(response.Body.String(), "palyra canvas open") {
			t.Errorf("afterwards it gets %d: %s", response.Code, response.Body)
		}
	})
}

package auth

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/safety/vault"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/config"
)

// undecided is an authorization server whose user never answers. On other paths it is silent itself.
type undecided struct{}

func (undecided) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	w.Header().Set("Content-Type", "application/json")
	switch r.URL.Path {
	case "/device":
		_, _ = w.WriteString(`{"device_code":"d","user_code":"u","verification_uri":"https://a.test","interval":7}`)
	case "/token":
		w.WriteHeader(http.StatusBadRequest)
		_, _ = w.WriteString(`{"error":"authorization_pending"}`)
	default:
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	return w.Result(), nil
}

func TestALoginWaitsOnlySoLongForItsServerAndItsUser(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		h := home.At(t.TempDir())
		c := Config{DB: must(store.Open(t.Context(), h.Database())), Settings: func() *config.Config { return new(config.Config) }, Log: slog.New(slog.DiscardHandler)}
		defer c.DB.Close()
		c.Vault = vault.New(vault.Config{DB: c.DB, Home: h, Redactor: redact.New(), Settings: func() config.Vault { return config.Vault{KeySource: "file"} }, Getenv: func(string) string { return "" }})
		s := New(c)
		defer s.Close()
		s.http.Transport = undecided{}
		start := func(path string) (*v1.StartLoginResponse, error) {
			return s.StartLogin(t.Context(), &v1.StartLoginRequest{
				Profile: loggedIn("", &v1.OAuthCredential{ClientId: "c", TokenUrl: "https://a.test/token"}), Flow: &v1.StartLoginRequest_DeviceUrl{DeviceUrl: "https://a.test" + path},
			})
		}
		began := time.Now()
		if _, err := start("/silent"); !strings.Contains(fmt.Sprint(err), "ServerTimeout") || time.Since(began) != ServerTimeout {
			t.Errorf("after %v, a silent server gave %v", time.Since(began), err)
		}
		began = time.Now()
		l := s.logins[ids.Of(must(start("/device")).LoginId)]
		if <-l.done; !strings.Contains(fmt.Sprint(l.err), "LoginTimeout") || time.Since(began) != LoginTimeout {
			t.Errorf("after %v, the login ended with %v", time.Since(began), l.err)
		}
	})
}

func TestARefreshIsDueAtItsMargin(t *testing.T) {
	saved := time.Now()
	for life, margin := range map[time.Duration]time.Duration{time.Hour: RefreshMargin, RefreshMargin: RefreshMargin / 2} {
		p := loggedIn("", &v1.OAuthCredential{Refreshable: true, ExpireTime: timestamppb.New(saved.Add(life))})
		p.UpdateTime = timestamppb.New(saved)
		for early := range time.Duration(2) {
			s := &Store{now: func() time.Time { return saved.Add(life - margin - early) }}
			if s.due(p, new(state)) != (early == 0) {
				t.Errorf("with a life of %v, it is wrong %v before the margin", life, early)
			}
		}
	}
}

package auth

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/text"
)

// redirect is the loopback page to which the browser brings a login's code (RFC 8252).
type redirect struct {
	login  *login
	state  string
	answer chan url.Values // takes the first answer that has the state
	server *http.Server
}

func (l *login) byRedirect(ctx context.Context, o *v1.OAuthCredential, req *v1.StartLoginRequest) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprintf("127.0.0.1:%d", req.GetRedirectPort()))
	if err != nil {
		return fault.State("open the login's redirect: %w; choose another port", err)
	}
	r := &redirect{login: l, state: rand.Text(), answer: make(chan url.Values, 1)}
	r.server = &http.Server{Handler: r, ReadHeaderTimeout: ServerTimeout}
	go func() { _ = r.server.Serve(listener) }() // until close

	client, verifier := clientOf(o), oauth2.GenerateVerifier()
	client.Endpoint.AuthURL, client.RedirectURL = req.GetAuthorizeUrl(), "http://"+listener.Addr().String()+"/callback"
	l.redirect, l.prompt.Url = r, client.AuthCodeURL(r.state, oauth2.S256ChallengeOption(verifier))
	l.await = func(ctx context.Context) (*oauth2.Token, error) {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case answer := <-r.answer:
			if answer.Get("code") == "" {
				return nil, fmt.Errorf("the authorization server answered %q", text.Line(answer.Get("error")+" "+answer.Get("error_description"), 200))
			}
			return client.Exchange(ctx, answer.Get("code"), oauth2.VerifierOption(verifier))
		}
	}
	return nil
}

// accept reports whether address answers this login. One that doesn't leaves
// the login open, so that a stray request cannot end it.
func (r *redirect) accept(address string) bool {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil {
		return false
	}
	answer := u.Query()
	if subtle.ConstantTimeCompare([]byte(answer.Get("state")), []byte(r.state)) != 1 || !answer.Has("code") && !answer.Has("error") {
		return false
	}
	select {
	case r.answer <- answer:
	default:
	}
	return true
}

func (r *redirect) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if !r.accept(req.URL.String()) {
		http.Error(w, "This is not the login that Palyra is waiting for.", http.StatusBadRequest)
		return
	}
	if <-r.login.done; r.login.err != nil {
		http.Error(w, "Palyra: "+r.login.err.Error(), http.StatusBadRequest)
		return
	}
	_, _ = fmt.Fprintln(w, "Palyra is logged in. You can close this page.")
}

// close lets the browser have its page first. r may be nil.
func (r *redirect) close() {
	if r == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if r.server.Shutdown(ctx) != nil {
		_ = r.server.Close()
	}
}

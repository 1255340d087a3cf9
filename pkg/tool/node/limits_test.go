package node

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/tool/node/pki"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// onFakeClock runs a test with a hub that has no listener.
func onFakeClock(t *testing.T, test func(*testing.T, context.Context, *Hub)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		db := must(store.Open(t.Context(), filepath.Join(t.TempDir(), "db")))
		defer db.Close()
		_, key, _ := ed25519.GenerateKey(nil)
		h := &Hub{Config: Config{DB: db, Settings: func() config.Nodes { return config.Nodes{} }}, server: new(http.Server), authority: must(pki.SelfSigned(key))}
		test(t, access.With(t.Context(), access.Owner()), h)
	})
}

func holder(code string) *tls.ConnectionState {
	return &tls.ConnectionState{PeerCertificates: []*x509.Certificate{must(pki.SelfSigned(must(pki.ParseCode(code)).Key())).Certificate}}
}

// join pairs a node, and returns the context of its calls and its certificate.
func join(ctx context.Context, h *Hub) (context.Context, *x509.Certificate) {
	from := must(h.identify(holder(must(h.Pair(ctx, new(v1.PairNodeRequest))).Code)))
	_, key, _ := ed25519.GenerateKey(nil)
	request := must(x509.CreateCertificateRequest(rand.Reader, new(x509.CertificateRequest), key))
	joined := must(h.Join(context.WithValue(ctx, peerKey{}, from), &v1.JoinNodeRequest{Name: "n", CertificateRequest: request}))
	return context.WithValue(ctx, peerKey{}, peer{node: ids.Of(joined.Node.Id)}), must(x509.ParseCertificate(joined.Certificate))
}

func TestCodesAreBoundedAndExpire(t *testing.T) {
	onFakeClock(t, func(t *testing.T, ctx context.Context, h *Hub) {
		if _, err := h.Pair(ctx, &v1.PairNodeRequest{Name: strings.Repeat("n", MaxNameBytes+1)}); !strings.Contains(fmt.Sprint(err), "node.MaxNameBytes") {
			t.Errorf("a long name gave %v", err)
		}
		var code string
		for range MaxCodes {
			code = must(h.Pair(ctx, &v1.PairNodeRequest{Name: strings.Repeat("n", MaxNameBytes)})).Code
		}
		time.Sleep(CodeLifetime - 1)
		if _, err := h.Pair(ctx, new(v1.PairNodeRequest)); !strings.Contains(fmt.Sprint(err), "node.MaxCodes") {
			t.Errorf("one code more gave %v", err)
		}
		must(h.identify(holder(code)))
		time.Sleep(2 * time.Nanosecond)
		if _, err := h.identify(holder(code)); err == nil {
			t.Error("an expired code was taken")
		}
		must(h.Pair(ctx, new(v1.PairNodeRequest)))
	})
}

func TestACertificateExpires(t *testing.T) {
	onFakeClock(t, func(t *testing.T, ctx context.Context, h *Hub) {
		_, certificate := join(ctx, h)
		state := &tls.ConnectionState{PeerCertificates: []*x509.Certificate{certificate}}
		time.Sleep(DefaultCertificateLifetime)
		must(h.identify(state))
		time.Sleep(time.Second)
		if _, err := h.identify(state); err == nil {
			t.Error("an expired certificate was taken")
		}
	})
}

// silence is the stream of a node that says nothing.
type silence struct{ ended <-chan struct{} }

func (silence) Send(*v1.WorkResponse) error         { return nil }
func (s silence) Receive() (*v1.WorkRequest, error) { <-s.ended; return nil, io.EOF }

func TestASilentNodeGoesOfflineAndItsCallEndsAsUnknown(t *testing.T) {
	onFakeClock(t, func(t *testing.T, ctx context.Context, h *Hub) {
		ctx, certificate := join(ctx, h)
		info := &v1.NodeInfo{Platform: strings.Repeat("p", MaxInfoBytes-3)} // a tag and a length make it whole
		must(h.Register(ctx, &v1.RegisterNodeRequest{InstanceId: ids.New().Proto(), Info: info}))
		info = &v1.NodeInfo{Platform: info.Platform + "p"}
		if _, err := h.Register(ctx, &v1.RegisterNodeRequest{InstanceId: ids.New().Proto(), Info: info}); !strings.Contains(fmt.Sprint(err), "node.MaxInfoBytes") {
			t.Errorf("declaring too much gave %v", err)
		}
		began := time.Now()
		go func() {
			if err := h.Work(ctx, silence{ctx.Done()}); !strings.Contains(err.Error(), "heartbeats stopped") || time.Since(began) != 3*DefaultHeartbeat {
				t.Errorf("after %v, the link ended with %v", time.Since(began), err)
			}
		}()
		synctest.Wait()
		result := h.exchange(ctx, h.nodes[ids.ID(certificate.Subject.CommonName)], new(v1.NodeCall), io.Discard)
		if !strings.Contains(result.Text, "unknown") || time.Since(began) != DefaultReconnectTimeout+DefaultHeartbeat {
			t.Errorf("after %v, the call ended with %v", time.Since(began), result)
		}
	})
}

func TestTheResultSaysHowMuchOutputWasLost(t *testing.T) {
	var out strings.Builder
	(&exchange{out: &out}).write(&v1.NodeOutput{Offset: 7, Data: []byte("rest")})
	if got := out.String(); !strings.Contains(got, "7 bytes were lost") || !strings.HasSuffix(got, "rest") {
		t.Errorf("got %q", got)
	}
}

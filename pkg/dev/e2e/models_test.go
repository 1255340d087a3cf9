package e2e

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"image"
	"image/png"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

// Pitfall 3.
func TestResultsLargerThanTheWindowArriveCutToFit(t *testing.T) {
	t.Parallel()
	both := modeltest.Turn{Calls: append(pt.Call("read_file", "path", "a").Calls, pt.Call("read_file", "path", "b").Calls...)}
	h, server := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		switch {
		case len(r.Tools) == 0:
			return pt.Say("a summary")
		case r.Index < 2:
			return both
		}
		return pt.Say("done")
	})
	h.Configure("[models.'openai/scripted']\ncontext_window = 16384")
	for _, name := range []string{"a", "b"} {
		h.Write(name, "start of "+name+"\n"+strings.Repeat("fifteen letters\n", 1750)+"end of "+name)
	}
	h.OK("agent", "run", "compare a and b")

	for _, r := range server.Requests()[1:] {
		if len(r.Tools) == 0 {
			continue
		}
		contains(t, "the request", string(r.Body), "compare a and b")
		contains(t, "the latest results", fmt.Sprint(r.Results[max(0, len(r.Results)-2):]), "start of a", "end of a", "start of b", "end of b", "are cut")
		if tokens := len(r.Body) / 4; tokens > 16384 {
			t.Errorf("request %d has about %d tokens", r.Index, tokens)
		}
	}
}

func TestAnEditOfTheInstructionsLeavesOldThinkingOut(t *testing.T) {
	t.Parallel()
	h, server := pt.WithModel(t, modeltest.ByStep(modeltest.Turn{Thinking: "hm", Text: "ok"}))
	h.Env = append(h.Env, server.Environ(modeltest.Anthropic)...)
	for i, want := range []int{0, 1, 0, 1} {
		if i == 2 {
			h.Write("AGENTS.md", "Be brief.")
		}
		h.OK("agent", "run", "--session-key", "k", "go on")
		if got := bytes.Count(server.Requests()[i].Body, []byte(`"signature"`)); got != want {
			t.Errorf("prompt %d came with %d thinking blocks, want %d", i+1, got, want)
		}
	}
}

// Pitfall 2.
func TestLargeImagesReachTheModelScaled(t *testing.T) {
	t.Parallel()
	h, server := pt.WithModel(t, modeltest.ByStep(pt.Call("read_file", "path", "wide.png"), pt.Say("seen")))
	h.Env = append(h.Env, server.Environ(modeltest.Anthropic)...)
	noise := image.NewRGBA(image.Rect(0, 0, 2560, 600))
	_, _ = rand.Read(noise.Pix)
	var file bytes.Buffer
	_ = (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&file, noise) // 6 MB
	h.Write("wide.png", file.String())
	h.OK("agent", "run", "--attach", "wide.png", "look")

	sent := server.Requests()[1]
	for _, path := range []string{`messages.0.content.#(type=="image").source.data`, "messages.2.content.0.content.1.source.data"} {
		size, _, err := image.DecodeConfig(base64.NewDecoder(base64.StdEncoding, strings.NewReader(sent.Get(path).Str)))
		if err != nil || size.Width != 2000 {
			t.Errorf("%s is %d wide: %v", path, size.Width, err)
		}
	}
	_, original, _ := strings.Cut(sent.Results[0].Text, "The original is ")
	if h.Read(strings.TrimSuffix(original, "]")) != file.String() {
		t.Errorf("the result names no original: %q", sent.Results[0].Text)
	}
}

// behindProxy puts a model at https://model.invalid, which only the returned proxy reaches, with a certificate that
// only the returned file vouches for.
func behindProxy(t *testing.T, h *pt.Home, model *modeltest.Server) (proxy, authority string, tunnels *atomic.Int64) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{DNSNames: []string{"model.invalid"}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true}
	certificate := must(x509.CreateCertificate(rand.Reader, template, template, public, private))
	front := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(must(url.Parse(model.URL))))
	front.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}}}
	front.StartTLS()
	t.Cleanup(front.Close)

	tunnels = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("me:proxy-password")) {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		tunnels.Add(1)
		far := must(net.Dial("tcp", front.Listener.Addr().String()))
		defer far.Close()
		near, _, _ := http.NewResponseController(w).Hijack()
		defer near.Close()
		fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(far, near) }()
		_, _ = io.Copy(near, far)
	}))
	t.Cleanup(server.Close)
	h.Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	return strings.Replace(server.URL, "://", "://me:proxy-password@", 1), "ca.pem", tunnels
}

func TestAProxyAndAnAuthorityWorkForADaemonThatWasStartedEarlier(t *testing.T) {
	t.Parallel()
	h, server := pt.WithModel(t, modeltest.ByStep(pt.Say("through")))
	proxy, authority, tunnels := behindProxy(t, h, server)
	h.Configure("[providers.openai]\nretries = 0")
	// The daemon's own proxy leads nowhere, so that no case here looks a name up.
	h.Env = append(h.Env, "HTTPS_PROXY="+server.URL)
	token := pt.Get[v1.CreateTokenResponse](h, "tokens", "create", "script").GetSecret()

	h.Env = append(h.Env, "OPENAI_BASE_URL=https://model.invalid/v1", "HTTPS_PROXY="+proxy)
	h.Fails(1, "set SSL_CERT_FILE", "agent", "run", "hi")
	h.Env = append(h.Env, "SSL_CERT_FILE=missing.pem")
	h.Fails(1, "missing.pem: no such file", "agent", "run", "hi")
	h.Env = append(h.Env, "SSL_CERT_FILE="+authority)
	contains(t, "the answer", h.OK("agent", "run", "hi"), "through")
	if kept := h.Holding("proxy-password"); len(kept) > 0 {
		t.Errorf("the proxy's password is in %v", kept)
	}

	// With its own proxy and authority, a token could read the owner's keys.
	before := tunnels.Load()
	limited := must(h.Client().WithToken(token))
	caller := &v1.CallerContext{Env: server.Env(modeltest.Chat)}
	caller.Env["OPENAI_BASE_URL"], caller.Env["HTTPS_PROXY"] = "https://model.invalid/v1", proxy
	caller.Env["PALYRA_MODEL"] = "openai" // so that the daemon asks the server for its models
	must(limited.Gateway().ListModels(t.Context(), &v1.ListModelsRequest{Caller: caller}))
	if tunnels.Load() != before {
		t.Error("a token without the approve right chose the proxy")
	}
	must(h.Client().Gateway().ListModels(t.Context(), &v1.ListModelsRequest{Caller: caller}))
	if tunnels.Load() == before {
		t.Error("the owner's list did not go through the proxy")
	}
}

func TestModelsTestSaysWhatWorksAndWhatToSet(t *testing.T) {
	t.Parallel()
	var dropsTools atomic.Bool
	h, _ := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		switch {
		case r.Messages[0].Images > 0 && dropsTools.Load():
			return modeltest.Turn{Status: http.StatusBadRequest, Message: "images are not supported"}
		case r.Messages[0].Images > 0:
			_, data, _ := strings.Cut(r.Get("messages.1.content.0.image_url.url").Str, ",")
			red, green, _, _ := must(png.Decode(base64.NewDecoder(base64.StdEncoding, strings.NewReader(data)))).At(0, 0).RGBA()
			return pt.Say(map[[2]bool]string{{true, false}: "Red", {false, true}: "Green", {true, true}: "Yellow"}[[2]bool{red > 0, green > 0}])
		case len(r.Results) > 0:
			return pt.Say(r.Results[0].Text)
		case len(r.Tools) > 0 && !dropsTools.Load():
			return pt.Call(r.Tools[0], "locker", "north")
		}
		return modeltest.Turn{Text: "Monday and the rest", Deltas: 4}
	})
	var got []string
	for _, check := range pt.List[v1.ModelCheck](h, "models", "test") {
		got = append(got, check.Name+" "+strings.TrimPrefix(check.Outcome.String(), "CHECK_OUTCOME_"))
	}
	contains(t, "the checks", fmt.Sprint(got), "[model PASSED answer PASSED tool call PASSED tool result PASSED image PASSED usage PASSED]")

	dropsTools.Store(true)
	r := h.Fails(1, "2 of 6 checks failed", "models", "test")
	contains(t, "the advice", r.Stdout, "streamed in 4 pieces", "made no call", `tools_in_prompt = true under [models."openai/scripted"]`, "images = false")

	h.Configure("[run.budget]\nday_tokens = 100")
	h.Fails(5, "token", "agent", "run", "the test's tokens count too")
}

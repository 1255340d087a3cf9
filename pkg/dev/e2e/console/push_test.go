package console

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/go-rod/rod/lib/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	ct "github.com/palyra/palyra/pkg/dev/consoletest"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
)

// pushService stands for a browser's push service and for the browser's keys. It refuses what a real one would.
type pushService struct {
	*httptest.Server
	t            *testing.T
	subscription *v1.PushSubscription
	pushes       chan string
	// statuses are answered first, one to a request.
	statuses chan int
}

func newPushService(w *world, senderKey func() []byte) *pushService {
	key := must(ecdh.P256().GenerateKey(rand.Reader))
	s := &pushService{t: w.t, pushes: make(chan string, 16), statuses: make(chan int, 4)}
	s.Server = httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		plain, err := s.open(key, must(io.ReadAll(r.Body)))
		if err := errors.Join(err, s.verify(r.Header, senderKey())); err != nil {
			w.t.Errorf("the push service refuses: %v", err)
		}
		select {
		case status := <-s.statuses:
			rw.WriteHeader(status)
		default:
			s.pushes <- plain
			rw.WriteHeader(http.StatusCreated)
		}
	}))
	w.t.Cleanup(s.Close)
	s.subscription = &v1.PushSubscription{Endpoint: s.URL + "/send/secret-path", P256Dh: key.PublicKey().Bytes(), Auth: []byte(rand.Text()[:16])}
	w.Configure(priced + fmt.Sprintf("[console]\npush_services = [%q]\n", s.URL))
	return s
}

func (s *pushService) verify(h http.Header, senderKey []byte) error {
	decode := base64.RawURLEncoding.DecodeString
	token, key, _ := strings.Cut(strings.TrimPrefix(h.Get("Authorization"), "vapid t="), ", k=")
	parts := strings.Split(token, ".")
	var claims struct {
		Aud, Sub string
		Exp      int64
	}
	must(0, json.Unmarshal(must(decode(parts[1])), &claims))
	digest, signature := sha256.Sum256([]byte(parts[0]+"."+parts[1])), must(decode(parts[2]))
	public := must(ecdsa.ParseUncompressedPublicKey(elliptic.P256(), senderKey))
	switch left := time.Until(time.Unix(claims.Exp, 0)); {
	case string(must(decode(key))) != string(senderKey), !ecdsa.Verify(public, digest[:], new(big.Int).SetBytes(signature[:32]), new(big.Int).SetBytes(signature[32:])):
		return errors.New("it is not signed with the key that was subscribed to")
	case claims.Aud != s.URL, !strings.HasPrefix(claims.Sub, "https://"), left <= 0, left > 24*time.Hour:
		return fmt.Errorf("the claims are %+v", claims)
	case h.Get("TTL") == "", h.Get("Content-Encoding") != "aes128gcm":
		return fmt.Errorf("the headers are %v", h)
	}
	return nil
}

func (s *pushService) open(own *ecdh.PrivateKey, body []byte) (string, error) {
	salt, theirs, sealed := body[:16], body[21:86], body[86:]
	shared := must(own.ECDH(must(ecdh.P256().NewPublicKey(theirs))))
	secret := must(hkdf.Key(sha256.New, shared, s.subscription.Auth, "WebPush: info\x00"+string(s.subscription.P256Dh)+string(theirs), 32))
	gcm := must(cipher.NewGCM(must(aes.NewCipher(must(hkdf.Key(sha256.New, secret, salt, "Content-Encoding: aes128gcm\x00", 16))))))
	plain, err := gcm.Open(nil, must(hkdf.Key(sha256.New, secret, salt, "Content-Encoding: nonce\x00", 12)), sealed, nil)
	return strings.TrimSuffix(string(plain), "\x02"), err
}

// expect waits for the next push, which must hold a kind and a route, and nothing else.
func (s *pushService) expect(kind, route string) string {
	s.t.Helper()
	want := fmt.Sprintf(`{"kind":%q,"route":%q}`, kind, route)
	select {
	case got := <-s.pushes:
		if got != want {
			s.t.Fatalf("got the push %s, want %s", got, want)
		}
	case <-time.After(pt.Patience):
		s.t.Fatalf("gave up waiting for the push %s", want)
	}
	return want
}

func (w *world) pushKey() []byte {
	return must(w.api.Console().GetPushKey(w.t.Context(), &v1.GetPushKeyRequest{})).PublicKey
}

func TestAPushReachesTheDeviceAndATapOpensItsQuestion(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scripts{"Make": {pt.Shell("mkdir made")}})
	p := ct.Open(t, w.Home, ct.Phone)
	subscribedTo := make(chan []byte, 1)
	service := newPushService(w, sync.OnceValue(func() []byte { return <-subscribedTo }))
	p.Do(proto.BrowserGrantPermissions{Permissions: []proto.BrowserPermissionType{"notifications"}, Origin: w.api.URL()})
	worker := p.Worker()
	var manifest struct{ InstallabilityErrors []any }
	if p.Ask(proto.PageGetInstallabilityErrors{}, &manifest); len(manifest.InstallabilityErrors) > 0 {
		t.Errorf("the console cannot be installed: %v", manifest.InstallabilityErrors)
	}
	// Chromium subscribes only at Google's service, so this one step is stood in for.
	p.Eval(fmt.Sprintf(`PushManager.prototype.subscribe = async ({applicationServerKey}) => {
		window.key = applicationServerKey.toBase64();
		const keys = {p256dh: %q, auth: %q};
		return {endpoint: %q, getKey: (name) => Uint8Array.fromBase64(keys[name]).buffer};
	}; true`, base64.StdEncoding.EncodeToString(service.subscription.P256Dh), base64.StdEncoding.EncodeToString(service.subscription.Auth), service.subscription.Endpoint))
	p.Click("Settings")
	p.Click("Turn on")
	subscribedTo <- must(base64.StdEncoding.DecodeString(p.Await("window.key")))
	p.Click("Test")
	service.expect("test", "/settings")

	_, approval := w.asking(asks("Make the secret folder"))
	push := service.expect("question", "/questions/"+approval.Ulid)
	worker.Eval(fmt.Sprintf(`new Promise((done) => {
		const event = new PushEvent("push", {data: %q});
		event.waitUntil = (work) => done(work.then(() => true));
		dispatchEvent(event);
	})`, push))
	if shown := worker.Await(`registration.getNotifications().then((all) => (self.shown = all[0])?.title)`); shown != "An agent needs you" {
		t.Errorf("the notification says %q", shown)
	}
	if worker.Eval("shown.renotify") != "true" {
		t.Error("a reminder would make no sound")
	}
	worker.Eval(`const tap = new NotificationEvent("notificationclick", {notification: shown});
		tap.waitUntil = (work) => work.catch(() => {}); // only a real tap may take the focus
		dispatchEvent(tap)`)
	p.See("mkdir made", "Why it asks")
}

func TestPushesGoOnlyToGoodSubscriptions(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t, nil), t.Context()
	key := w.pushKey()
	service := newPushService(w, func() []byte { return key })
	device, record := w.device()
	subscribe := func(endpoint string) error {
		to := &v1.PushSubscription{Endpoint: endpoint, P256Dh: service.subscription.P256Dh, Auth: service.subscription.Auth}
		_, err := device.Console().SetPushSubscription(ctx, &v1.SetPushSubscriptionRequest{Subscription: to})
		return err
	}
	if err := subscribe(w.api.URL() + "/"); connect.CodeOf(err) != connect.CodePermissionDenied {
		t.Errorf("a device had the daemon post to what is no push service: %v", err)
	}
	must(0, subscribe(service.subscription.Endpoint))
	if files := w.Holding("secret-path"); len(files) > 0 {
		t.Errorf("the subscription is in the clear in %v", files)
	}

	w.OK("daemon", "restart")
	service.statuses <- http.StatusServiceUnavailable
	service.expect("finished", "/sessions/"+w.finished(allows("After a restart, and a fault that passes")))

	service.statuses <- http.StatusGone
	w.finished(allows("After the browser has unsubscribed"))
	pt.Eventually(t, "the subscription to be dropped", func() bool { return !pt.List[v1.Device](w.Home, "console", "devices")[0].Push })

	// The next push that arrives is for the second device, so none went to the revoked one, or told of a guest's run.
	must(0, subscribe(service.subscription.Endpoint))
	w.OK("console", "revoke", record.Id.Ulid)
	device, _ = w.device()
	must(0, subscribe(service.subscription.Endpoint))
	guest := w.as(w.OK("tokens", "create", "guest"))
	w.await(must(guest.Gateway().StartRun(ctx, &v1.RunRequest{Prompt: "A guest's"})).Run.SessionId.Ulid, v1.RunState_RUN_STATE_DONE)
	for range 2 {
		service.expect("finished", "/sessions/"+w.finished(allows("The owner's")))
	}
}

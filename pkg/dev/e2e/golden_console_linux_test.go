package e2e

import (
	"crypto/ecdh"
	"crypto/rand"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
)

// subscribeADevice stores a device and its subscription. They are a principal's who has no runs, so nothing is ever sent.
func (w *goldenWorld) subscribeADevice(t *testing.T) {
	owner, ctx := w.Client(), t.Context()
	admin := must(owner.Tokens().CreateToken(ctx, &v1.CreateTokenRequest{Principal: "phone", Rights: []v1.Right{v1.Right_RIGHT_ADMIN}}))
	link := must(must(owner.WithToken(admin.Secret)).Console().CreateConsoleLink(ctx, &v1.CreateConsoleLinkRequest{}))
	must(owner.Tokens().RevokeToken(ctx, &v1.RevokeTokenRequest{TokenId: admin.Token.Id}))
	paired := must(must(owner.WithToken(strings.ReplaceAll(link.Code, "-", ""))).Console().PairDevice(ctx, &v1.PairDeviceRequest{Name: "A phone"}))
	must(must(owner.WithToken(paired.Secret)).Console().SetPushSubscription(ctx, &v1.SetPushSubscriptionRequest{Subscription: &v1.PushSubscription{
		Endpoint: "https://web.push.apple.com/example", P256Dh: must(ecdh.P256().GenerateKey(rand.Reader)).PublicKey().Bytes(), Auth: make([]byte, 16),
	}}))
}

package webpush

import (
	"bytes"
	"crypto/ecdh"
	"encoding/base64"
	"testing"
)

func decoded(t *testing.T, text string) []byte {
	data, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// The values are those of RFC 8291, section 5.
func TestTheExampleOfRFC8291(t *testing.T) {
	to := Subscription{
		PublicKey: decoded(t, "BCVxsr7N_eNgVRqvHtD0zTZsEc6-VV-JvLexhqUzORcxaOzi6-AYWXvTBHm4bjyPjs7Vd8pZGH6SRpkNtoIAiw4"),
		Auth:      decoded(t, "BTBZMqHH6r4Tts7J_aSIgg"),
	}
	own, err := ecdh.P256().NewPrivateKey(decoded(t, "yfWPiYE-n46HLnH0KqZOF1fJJU3MYrct3AELtAQ-oRw"))
	if err != nil || to.Check() != nil {
		t.Fatal(err, to.Check())
	}
	salt := decoded(t, "DGv6ra1nlYgDCS1FRnbzlw")
	got, err := encrypt([]byte("When I grow up, I want to be a watermelon"), to, own, salt)
	want := decoded(t, "DGv6ra1nlYgDCS1FRnbzlwAAEABBBP4z9KsN6nGRTbVYI_c7VJSPQTBtkgcy27mlmlMoZIIgDll6e3vCYLocInmYWAmS6TlzAC8wEqKK6PBru3jl7A_y"+
		"l95bQpu6cVPTpK4Mqgkf1CXztLVBSt2Ks3oZwbuwXPXLWyouBWLVWGNWQexSgSxsj_Qulcy4a-fN")
	if err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %x, %v\nwant %x", got, err, want)
	}

	if full, err := encrypt(make([]byte, plainBytes), to, own, salt); err != nil || len(full) != recordBytes {
		t.Errorf("the longest message has %d bytes, %v; push services take %d", len(full), err, recordBytes)
	}
	if _, err := encrypt(make([]byte, plainBytes+1), to, own, salt); err == nil {
		t.Error("a message that is too long was encrypted")
	}
	for _, bad := range []Subscription{{PublicKey: to.PublicKey[:33], Auth: to.Auth}, {PublicKey: to.PublicKey, Auth: to.Auth[:8]}} {
		if bad.Check() == nil {
			t.Errorf("%x passed the check", bad)
		}
	}
}

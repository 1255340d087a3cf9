// Package webpush makes the request that hands a message to a browser's push
// service (RFC 8030): encrypted for that browser alone (RFC 8291), and signed
// by the sender that it subscribed to (RFC 8292).
package webpush

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"
)

const (
	recordBytes = 4096
	saltBytes   = 16
	authBytes   = 16
	// plainBytes is what is left of a record after the header, the delimiter and the tag.
	plainBytes    = 3993
	lastRecord    = 2
	tokenLifetime = 12 * time.Hour
)

// Subscription is a browser's address and keys.
type Subscription struct {
	Endpoint        string
	PublicKey, Auth []byte
}

// Check returns an error if nothing could be encrypted for s.
func (s Subscription) Check() error {
	if _, err := ecdh.P256().NewPublicKey(s.PublicKey); err != nil {
		return errors.New("p256dh is not an uncompressed point on P-256")
	}
	if len(s.Auth) != authBytes {
		return fmt.Errorf("auth has %d bytes, and not %d", len(s.Auth), authBytes)
	}
	return nil
}

// Sender is who sends.
type Sender struct {
	Key *ecdsa.PrivateKey
	// Contact is an https or mailto URL. Apple's service refuses a sender without one.
	Contact string
}

// Message is what to send.
type Message struct {
	Body []byte
	// TTL is how long the service keeps it for a browser that is offline.
	TTL time.Duration
}

// Request returns the request that sends m.
func (from Sender) Request(ctx context.Context, to Subscription, m Message) (*http.Request, error) {
	ephemeral, err := ecdh.P256().GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	salt := make([]byte, saltBytes)
	_, _ = rand.Read(salt) // it never fails
	body, err := encrypt(m.Body, to, ephemeral, salt)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, to.Endpoint, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	authorization, err := from.authorization(req.URL.Scheme + "://" + req.URL.Host)
	req.Header.Set("Authorization", authorization)
	req.Header.Set("Content-Encoding", "aes128gcm")
	req.Header.Set("Content-Type", "application/octet-stream")
	req.Header.Set("TTL", strconv.Itoa(int(m.TTL.Seconds())))
	req.Header.Set("Urgency", "high") // or a sleeping phone holds it back
	return req, err
}

// encrypt returns plain as one record of the aes128gcm content coding.
func encrypt(plain []byte, to Subscription, own *ecdh.PrivateKey, salt []byte) ([]byte, error) {
	if len(plain) > plainBytes {
		return nil, fmt.Errorf("a push holds at most %d bytes", plainBytes)
	}
	theirs, err := ecdh.P256().NewPublicKey(to.PublicKey)
	if err != nil {
		return nil, err
	}
	shared, err := own.ECDH(theirs)
	if err != nil {
		return nil, err
	}
	public := own.PublicKey().Bytes()
	secret, err1 := hkdf.Key(sha256.New, shared, to.Auth, "WebPush: info\x00"+string(to.PublicKey)+string(public), 32)
	key, err2 := hkdf.Key(sha256.New, secret, salt, "Content-Encoding: aes128gcm\x00", 16)
	nonce, err3 := hkdf.Key(sha256.New, secret, salt, "Content-Encoding: nonce\x00", 12)
	block, err4 := aes.NewCipher(key)
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return nil, err
	}
	gcm, err := cipher.NewGCM(block)
	if err != nil {
		return nil, err
	}
	header := slices.Concat(salt, binary.BigEndian.AppendUint32(nil, recordBytes), []byte{byte(len(public))}, public)
	return gcm.Seal(header, nonce, slices.Concat(plain, []byte{lastRecord}), nil), nil
}

// authorization returns the header with a signed token for one push service.
func (from Sender) authorization(audience string) (string, error) {
	encode := base64.RawURLEncoding.EncodeToString
	claims, err := json.Marshal(map[string]any{"aud": audience, "exp": time.Now().Add(tokenLifetime).Unix(), "sub": from.Contact})
	if err != nil {
		return "", err
	}
	signed := encode([]byte(`{"typ":"JWT","alg":"ES256"}`)) + "." + encode(claims)
	digest := sha256.Sum256([]byte(signed))
	r, s, err := ecdsa.Sign(rand.Reader, from.Key, digest[:])
	if err != nil {
		return "", err
	}
	signature := slices.Concat(r.FillBytes(make([]byte, 32)), s.FillBytes(make([]byte, 32)))
	public, err := from.Key.PublicKey.Bytes()
	return "vapid t=" + signed + "." + encode(signature) + ", k=" + encode(public), err
}

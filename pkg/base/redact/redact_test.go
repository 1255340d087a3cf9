package redact

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"
)

const password = `p@ss "wörd"/<1>+x`

func random(seed uint64, n int) string {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	rng, b := rand.New(rand.NewPCG(seed, 1)), make([]byte, n)
	for i := range b {
		b[i] = letters[rng.IntN(len(letters))]
	}
	return string(b)
}

func privateKey() string {
	der, _ := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed([]byte(random(1, 32))))
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: append(der, random(2, 100)...)}))
}

func known() *Redactor {
	r := New()
	r.Add("PASS", password)
	r.Add("PIN", "12345678")
	r.Add("NEXT", "5678abcd")
	r.Add("SHORT", "1234567")
	return r
}

func streamed(t *testing.T, r *Redactor, text string, size int) (out string) {
	s := r.Stream()
	for i := 0; i < len(text); i += size {
		piece := s.Push(text[i:min(i+size, len(text))])
		if utf8.ValidString(text) && !utf8.ValidString(piece) {
			t.Fatalf("piece %q splits a character", piece)
		}
		out += piece
	}
	return out + s.Flush()
}

// masked redacts text whole and in pieces, which must agree.
func masked(t *testing.T, r *Redactor, text string) string {
	t.Helper()
	want := r.String(text)
	for _, size := range []int{1, 2, 3, 7, 50} {
		if got := streamed(t, r, text, size); got != want {
			t.Fatalf("in pieces of %d, %q gave %q, and whole %q", size, text, got, want)
		}
	}
	return want
}

// Pitfall 16.
func TestKnownValuesAreMaskedInEveryEncoding(t *testing.T) {
	r := known()
	quoted, _ := json.Marshal(password)
	for _, text := range []string{
		password, url.QueryEscape(password), url.PathEscape(password), string(quoted[1 : len(quoted)-1]),
		`p@ss \"w\u00f6rd\"/<1>+x`, hex.EncodeToString([]byte(password)), base64.StdEncoding.EncodeToString([]byte(password)),
	} {
		got := masked(t, r, "é "+text+" 日")
		if !strings.HasPrefix(got, "é [palyra-redacted:PASS") || !strings.HasSuffix(got, "] 日") {
			t.Errorf("%q became %q", text, got)
		}
	}
	for shift := range 60 {
		text := base64.StdEncoding.EncodeToString([]byte(strings.Repeat("u", shift) + password + random(1, 60)))
		if got := masked(t, r, text[:76]+"\n"+text[76:]); !HasPlaceholder(got) {
			t.Errorf("after %d bytes, wrapped base64 stayed %q", shift, got)
		}
	}
	if got := masked(t, r, "1234567 12345678abcd."); got != "1234567 [palyra-redacted:PIN]." {
		t.Errorf("a short value and two that overlap gave %q", got)
	}
}

// Pitfall 16.
func TestShapesAreMasked(t *testing.T) {
	r, key := New(), strings.TrimSpace(privateKey())
	for _, secret := range []string{
		"sk-ant-api03-" + random(1, 90), "sk-" + random(2, 48), "ghp_" + random(3, 36), "hf_" + random(4, 34),
		"AKIA" + strings.ToUpper(random(5, 16)), "xoxb-1234567890-" + random(6, 24), "AIza" + random(7, 35),
		"eyJ" + random(8, 20) + ".eyJ" + random(9, 40) + "." + random(10, 43),
		key, strings.ReplaceAll(key, "\n", `\n`), strings.ReplaceAll(key, "\n", "\r\nsrc/key.txt-12-"), key[:150],
	} {
		got := masked(t, r, `a\n`+secret+". b")
		if !strings.HasPrefix(got, `a\n`+opening) || !strings.HasSuffix(got, "]. b") || len(got) > 60 {
			t.Errorf("%q became %q", secret, got)
		}
		if again := New().String(got); again != got || New().String(`a\n`+secret+". b") != got {
			t.Errorf("%q is not stable", got)
		}
	}
}

func source(t testing.TB) (text string) {
	names, _ := filepath.Glob("../../*/*/*.go")
	for _, name := range names {
		if data, err := os.ReadFile(name); err == nil && !strings.HasSuffix(name, "_test.go") {
			text += string(data)
		}
	}
	if text == "" {
		t.Fatal("found no source")
	}
	return text
}

// Pitfall 17.
func TestOrdinarySourceIsNotMasked(t *testing.T) {
	r := New()
	for _, text := range []string{
		"password = os.environ['API_KEY']", ".sk-circle-bounce-delay-animation-frame-12 {}", "task-" + random(1, 40),
		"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()", "KEY=sk-ant-your-api-key-goes-right-here", "ghp_" + strings.Repeat("x", 36),
		"if line == \"-----BEGIN RSA PRIVATE KEY-----\" {\n} else if line == \"-----END RSA PRIVATE KEY-----\" {}",
		strings.ReplaceAll(privateKey(), "PRIVATE", "PUBLIC"), "eyJ" + random(1, 80),
	} {
		if got := masked(t, r, text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
	if text := source(t); r.String(text) != text {
		t.Error("Palyra's own source was masked")
	}
}

// Pitfall 17.
func TestUnmaskRestoresOrRefuses(t *testing.T) {
	r := known()
	original := "a=" + password + "\nb=ghp_" + random(1, 36) + "\nc=ghp_" + random(2, 36) + "\n" + privateKey() + "see [palyra-redacted:NAME]"
	shown := r.String(original)
	if got, err := r.Unmask(shown+"!", original); err != nil || got != original+"!" {
		t.Errorf("got %q, %v", got, err)
	}
	r.Add("PASS", "another value")
	for _, c := range [][2]string{{shown, "another file"}, {"[palyra-redacted:PA", original}, {"[palyra-redacted:PASS]", original + "another value"}} {
		if got, err := r.Unmask(c[0], c[1]); err == nil {
			t.Errorf("%q became %q", c[0], got)
		}
	}
}

func TestStreamHoldsBackLittle(t *testing.T) {
	s := known().Stream()
	for _, step := range [][2]string{{"Hello, world. ", "Hello, world. "}, {"pin 123", "pin "}, {"! ", "123! "}, {"12345678 ", "[palyra-redacted:PIN] "}} {
		if got := s.Push(step[0]); got != step[1] {
			t.Errorf("Push(%q) = %q, want %q", step[0], got, step[1])
		}
	}
}

func TestJSONStaysJSON(t *testing.T) {
	got := known().JSON([]byte(`{"12345678": [12345678, 1.50, "\u00312345678\n"], "k":"\u00e9 stays"}`))
	want := `{"[palyra-redacted:PIN]": ["[palyra-redacted:PIN]", 1.50, "[palyra-redacted:PIN]\n"], "k":"\u00e9 stays"}`
	if string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestAddTakesEffectAtOnce(t *testing.T) {
	r := New()
	var wg sync.WaitGroup
	for i := range uint64(16) {
		wg.Go(func() {
			r.Add("a b\"", random(i, 12))
			if got := r.String(random(i, 12)); got != "[palyra-redacted:a_b_]" {
				t.Errorf("got %q", got)
			}
		})
	}
	wg.Wait()
}

func FuzzRedact(f *testing.F) {
	for _, seed := range []string{password + "12345678abcd", privateKey(), `["12345678\\"]`, "é sk-" + random(1, 40) + "12345678", "a://u:k#9/x@h/a://b:c@d"} {
		f.Add(seed)
	}
	r := known()
	f.Fuzz(func(t *testing.T, text string) {
		got := masked(t, r, text)
		if strings.Contains(got, password) || strings.Contains(got, "5678abcd") {
			t.Errorf("%q leaks", got)
		}
		if back, err := r.Unmask(got, text); err == nil && back != text {
			t.Errorf("%q came back as %q", text, back)
		}
		if out := r.JSON([]byte(text)); json.Valid([]byte(text)) && !json.Valid(out) {
			t.Errorf("%s is not JSON", out)
		}
	})
}

// Pitfall 16.
func FuzzASecretNeverSurvivesAnyCut(f *testing.F) {
	f.Add("key=", "hunter2 é\"x", "\n", []byte{3, 1, 4})
	f.Add("a1a1", "a1a1a1a1", "a1", []byte{0})
	f.Add("ghp_", "line one is long enough\nline two is long enough", "eyJ", []byte{9})
	f.Fuzz(func(t *testing.T, before, secret, after string, cuts []byte) {
		if reachOf(secret) != everywhere {
			return
		}
		r := New()
		r.Add("S", secret)
		for _, form := range []string{secret, url.QueryEscape(secret), hex.EncodeToString([]byte(secret)), base64.StdEncoding.EncodeToString([]byte(secret))} {
			text, s, got := before+form+after, r.Stream(), ""
			rest := text
			for _, cut := range cuts {
				n := min(int(cut), len(rest))
				got, rest = got+s.Push(rest[:n]), rest[n:]
			}
			if got += s.Push(rest) + s.Flush(); got != r.String(text) {
				t.Fatalf("%q gave %q in pieces, and whole %q", text, got, r.String(text))
			}
			for i, outside := range strings.Split(got, opening) {
				if i > 0 {
					_, outside, _ = strings.Cut(outside, "]")
				}
				if strings.Contains(outside, form) {
					t.Fatalf("%q survives in %q", form, got)
				}
			}
		}
	})
}

func BenchmarkRedactSourceWith50Secrets(b *testing.B) {
	r, text := New(), source(b)
	for i := range uint64(50) {
		r.Add(fmt.Sprint("K", i), random(i, 40))
	}
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		r.String(text)
	}
}

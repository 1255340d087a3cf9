package redact

import (
	"strings"
	"testing"
)

func TestOrdinaryWordsAndStockKeysStayInCode(t *testing.T) {
	for _, value := range []string{
		"lm-studio", "postgres", "sk-no-key-required", "not-needed", "minioadmin", "your-api-key-here",
		"password123", "development", "Engineering", "jan-desktop", "xxxxxxxxxxxx",
	} {
		r := New()
		r.Add("OPENAI_API_KEY", value)
		code := "import '" + value + "' // see docs/" + value + ".md"
		if got := masked(t, r, code); got != code {
			t.Errorf("%q became %q", code, got)
		}
	}
}

func TestAPasswordThatIsAWordIsMaskedWhereItIsOne(t *testing.T) {
	r := New()
	r.Add("DB_PASS", "swordfish")
	r.Add("PIN", "4711")
	r.Add("CODE", "x7Kp2mQ")
	r.Add("PHRASE", "purple-elephant")
	for text, want := range map[string]string{
		"DB_PASS=swordfish":                "DB_PASS=[palyra-redacted:DB_PASS]",
		`{"password": "swordfish"}`:        `{"password": "[palyra-redacted:DB_PASS]"}`,
		"a swordfish; DB_PASS=swordfishes": "a swordfish; DB_PASS=swordfishes",
		"pin: 4711, port 4711":             "pin: [palyra-redacted:PIN], port 4711",
		"got x7Kp2mQ, not ax7Kp2mQ":        "got [palyra-redacted:CODE], not ax7Kp2mQ",
		"a purple-elephant":                "a [palyra-redacted:PHRASE]",
	} {
		if got := masked(t, r, text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestACallsOwnSecretsAreMaskedHoweverShort(t *testing.T) {
	r := known()
	given := r.Given(map[string]string{"A": "hunter2", "B": "postgres", "C": "42"})
	const text = "xhunter2x postgres 42 1420 12345678"
	want := "x[palyra-redacted:A]x [palyra-redacted:B] [palyra-redacted:C] 1420 [palyra-redacted:PIN]"
	if got := masked(t, given, text); got != want {
		t.Errorf("got %q", got)
	}
	if got := r.String(text); !strings.HasPrefix(got, "xhunter2x postgres 42") {
		t.Errorf("other calls' output became %q", got)
	}
}

func TestPasswordsInURLsAreMasked(t *testing.T) {
	const mask = "[palyra-redacted:url-password]"
	r := New()
	for text, want := range map[string]string{
		"origin https://ann:tiger@git.example/a.git (fetch)": "origin https://ann:" + mask + "@git.example/a.git (fetch)",
		"mysql://root:s3cr(et)X9@db/x":                       "mysql://root:" + mask + "@db/x",
		"jdbc:mysql://db/x?user=r&password=Xk29-dLq&ssl=1":   "jdbc:mysql://db/x?user=r&password=" + mask + "&ssl=1",
		"postgres://app:Xk2#9dLq@db/x":                       "postgres://app:" + mask + "@db/x",
		"amqp://app:q8Zr/Tk+w?e=@mq:5672/a@b":                "amqp://app:" + mask + "@mq:5672/a@b",
		"postgresql:///x?password=tiger":                     "postgresql:///x?password=" + mask,
		`"redis://:p@ss%2Fw0rd@cache:6379"`:                  `"redis://:` + mask + `@cache:6379"`,
		"https://" + random(1, 32) + "@git.example":          "https://" + mask + "@git.example",
	} {
		got := masked(t, r, text)
		back, err := r.Unmask(got, text)
		if got != want || back != text || r.String(got) != got {
			t.Errorf("%q became %q, and came back as %q, %v", text, got, back, err)
		}
	}
	for _, text := range []string{
		"postgresql://postgres:postgres@localhost/app", "http://localhost:3000/@scope/a", "ssh://git@example.com:22/a",
		"http://localhost:$PORT/@vite/client", "http://host:port/users/ann@example.com", "http://localhost:%d/@a", "file://C:/mail/a@b",
		"docker://alpine:latest/bin", "docker://ghcr.io/a/b:v1@sha256:0f",
		"mysql://%s:%s@%s", "https://$USER:$GIT_TOKEN@host", "https://u:${PASS}@host", "amqp://user:password@host",
		`["http://a:80","b@c"]`, "postgres://$(USER):$(PASS)@db", "mysql://%(user)s:%(password)s@db", "^amqp://(.+):(.+)@",
		`"?password=" + pw`, "?u=a&password=${pw}", "&password=%s&", "&password=%(pw)s", "connect(password=db_password)",
	} {
		if got := masked(t, r, text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

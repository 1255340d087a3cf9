package sensitive

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func save(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSecretsAreFoundAndSettingsAreNot(t *testing.T) {
	for _, c := range []struct{ name, content, want string }{
		{".env", "\ufeffPORT=3000\r\nNODE_ENV=production\r\nDB_PASS=tiger lily # mine\r\nMODEL=claude-3-5-sonnet-20241022\r\n" +
			"API=https://api.example.com/v1\r\nMAX_TOKENS=40960000\r\nKEY_FILE=certs/a.pem\r\nAUTHOR=Some Body\r\n", "tiger lily"},
		{".env", "\xff\xfeK\x00E\x00Y\x00=\x00a\x00-\x001\x00\r\x00\n\x00", "a-1"},
		{".envrc", "export A_TOKEN='one#1'\nexport B_TOKEN=\"t\\\"wo\"\nC_TOKEN=$(pass x)\nD_KEY=$A_TOKEN\n# OLD_KEY=three3",
			`one#1|t"wo|t\"wo|three3`},
		{".env.local", "DB=mysql://app:p%40ss9@db/app\nHOOK=https://hooks.example/T0/aB3dE5gH7jK9mN1p\nSTRIPE=zq81Lm04Xc77\n",
			"p%40ss9|p@ss9|aB3dE5gH7jK9mN1p|zq81Lm04Xc77"},
		{".env", "# The API key: ask the platform team\n# token: k9-x\nKEYCLOAK_REALM=customer-portal\nAUTH_USER_MODEL=accounts.CustomUser\n" +
			"OAUTH_SCOPES=\"openid profile email\"\nS3_PRIVATE_BUCKET=customer-uploads\nAUTH_HASH=x91-k\nAPI_KEY_PROD=purple-elephant\n" +
			"dbPassOld=tiger lily\nBASIC_AUTH=open-sesame\n", "k9-x|x91-k|purple-elephant|tiger lily|open-sesame"},
		{".env", "DATA=/home/me/app-a1b2c3d4e5/data\nDB=sqlite:////srv/aB3dE5gH7jK9mN1p/db\nSIGNER=/aB3dE5/gH7jK9mN1p+\n" +
			"PG=postgresql:///app?sslpassword=x7-k\n", "/aB3dE5/gH7jK9mN1p+|x7-k"},
		{".env", "GOOGLE_APPLICATION_CREDENTIALS=app-0f3a9c1d7e5b.json\nPRIVATE_KEY=storage/oauth.key\nSECRET_KEY=my.own.key\n" +
			"PASSWORD_RESET_TOKEN_TABLE=password_reset_tokens\nPASSWORD_HASHER=argon2id\nAUTH0_SCOPE=read:orders\n" +
			"MONKEY_PATCH=gevent.monkey\nMONKEY_TOKEN=k9-x\nFEED=https://a.example/aB3dE5gH7jK9mN1p/all.json\n" +
			"CONN=Password=Pa55;Cert=ca.pem\n", "my.own.key|k9-x|aB3dE5gH7jK9mN1p|Pa55"},
		{".git/config", `[remote "origin"]
			url = https://me:tiger-9@git.example/0f3a9c1d7e5b0f3a9c1d.git
			pushurl = git@git.example:me/app-a1b2c3d4e5.git
			fetch = +refs/heads/fix-011CUa3bX7:refs/remotes/origin/fix-011CUa3bX7
		[remote "mirror"]
			url = https://git.example/aB3dE5gH7jK9mN1p/app.git
		[remote "disk"]
			url = /disks/a1b2c3d4e5/app
		[branch "fix-011CUa3bX7"]
			merge = refs/heads/fix-011CUa3bX7
			vscode-merge-base = origin/fix-011CUa3bX7
		[user]
			signingkey = 3AA5C34371567BD2
		[tool]
			token = k9-x
			api = zq81Lm04Xc77`, "tiger-9|aB3dE5gH7jK9mN1p|k9-x|zq81Lm04Xc77"},
		{"a.env", "EMPTY_KEY=\nCONN=Server=db;User Id=sa;Password=Pa55;\nPIN=4711", "Pa55|4711"},
		{"credentials.json", `{"web":{"client_id":"a1b2c3d4e5","clientSecret":"s3","token_uri":"https://a/b"}}`, "s3"},
		{"secrets.yml", "production:\n  secret_key_base: abc-1\n  host: db\n", "abc-1"},
		{".npmrc", "//r.example/:_auth=YW5uOnRpZ2Vy\n", "YW5uOnRpZ2Vy|tiger"},
		{".netrc", "machine a login b password c-1\n", "c-1"},
		{".pgpass", `db:5432:*:app:a\:b`, "a:b"},
		{"master.key", "0f3a9c1d7e5b\n", "0f3a9c1d7e5b"},
	} {
		var got []string
		for _, v := range Values(save(t, c.name, c.content)) {
			got = append(got, v.Text)
		}
		if !slices.Equal(got, strings.Split(c.want, "|")) {
			t.Errorf("%s: got %q, want %s", c.name, got, c.want)
		}
	}
}

func TestValuesAreBounded(t *testing.T) {
	var content strings.Builder
	for i := range MaxValues + 1 {
		fmt.Fprintf(&content, "KEY_%d=secret-%d\n", i, i)
	}
	if got := len(Values(save(t, ".env", content.String()))); got != MaxValues {
		t.Errorf("got %d", got)
	}
}

func TestAFileThatOnlySharesANameIsNoCredential(t *testing.T) {
	for _, c := range []struct {
		name, content string
		want          bool
	}{
		{"talk.key", "PK\x03\x04\x14\x00slides", false},
		{"crash.key", "*KEYWORD\n*NODE\n1 0.0 0.0\n2 1.0 0.0\n*END\n", false},
		{"server.pem", "-----BEGIN CERTIFICATE-----\nMIIB\n", false},
		{".npmrc", "save-exact=true\n", false},
		{"server.pem", "-----BEGIN CERTIFICATE-----\n-----BEGIN EC PRIVATE KEY-----\n", true},
		{"der.key", "\x30\x82\x04\xa4\x02\x01\x00", true},
		{"master.key", "0f3a\n", true},
	} {
		if got := HoldsCredentials(save(t, c.name, c.content)); got != c.want {
			t.Errorf("%s with %q: got %v", c.name, c.content, got)
		}
	}
}

func FuzzValues(f *testing.F) {
	f.Add("A_KEY=\"a\\\nb: 'c\nURL=a://b:c@d/e=f=g; h=i")
	f.Fuzz(func(t *testing.T, content string) {
		for _, v := range parseValues(".env", content) {
			if v.Text == "" || v.Name == "" {
				t.Errorf("%q gave %+v", content, v)
			}
		}
	})
}

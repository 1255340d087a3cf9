package sensitive

import (
	"os"
	"path/filepath"
	"testing"
)

func TestADotenvIsNoCredentialOnlyIfAllOfItIsPlain(t *testing.T) {
	path := filepath.Join(t.TempDir(), ".env")
	for content, want := range map[string]bool{
		"PORT=1": false, "\ufeffexport DB_PORT='5432'\r\n\r\nNODE_ENV=Production\r\nAPI=http://localhost:80/api\r\n": false,
		"": true, "CODE=4821": true, "PASSWORD=test": true, "PIN=1": true, "PASSPORT=12345": true, "PORT=1\nNAME=swordfish": true,
		"PORT=1 # swordfish": true, "# swordfish\nPORT=1": true, "URL=http://me:pw@localhost": true, "URL=http://localhost/hook/abc": true,
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := HoldsCredentials(path); got != want {
			t.Errorf("%q: got %v", content, got)
		}
	}
}

package tomlfile

import (
	"reflect"
	"testing"
)

// document returns a file all of whose keys are settings.
func document(text string) *Document {
	return &Document{text: []byte(text), shape: reflect.TypeFor[struct{}]()}
}

func TestEditsKeepEverythingElse(t *testing.T) {
	for _, c := range []struct{ name, before, key, after string }{
		{"a value", "# top\nm = 'old' # why\n", "m", "# top\nm = 1 # why\n"},
		{"a long value", "m = [\n 1, # one\n]\nn = 2", "m", "m = 1\nn = 2"},
		{"odd case", "[T]\nM = 0\n", "t.m", "[T]\nM = 1\n"},
		{"a new key", "[t]\na = 0\n\n# next\n[u]\n", "t.m", "[t]\na = 0\nm = 1\n\n# next\n[u]\n"},
		{"a top key", "# about t\n[t]\n", "m", "m = 1\n\n# about t\n[t]\n"},
		{"a new table", "a = 0\nb = 0", `t."x/y".m`, "a = 0\nb = 0\n\n[t.\"x/y\"]\nm = 1\n"},
		{"dotted keys", "[t]\nu.a = 0\n", "t.u.m", "[t]\nu.a = 0\nu.m = 1\n"},
		{"an inline table", "[t]\nu = { a = 0 } # why\n", "t.u.m", "[t]\n# why\nu.a = 0\nu.m = 1\n"},
		{"an array of tables", "[[r]]\nm = 0\n[[r]]\nm = 0\n", "r.1.m", "[[r]]\nm = 0\n[[r]]\nm = 1\n"},
	} {
		d := document(c.before)
		key, err := SplitKey(c.key)
		if err != nil {
			t.Fatal(err)
		}
		if d.Set(key, "1"); string(d.text) != c.after {
			t.Errorf("%s: got %q; want %q", c.name, d.text, c.after)
		}
	}
}

func TestDeleteTakesSubtablesAndSparesComments(t *testing.T) {
	d := document("# mine\n[a.x]\nn = 1\n[a.y]\nn = 2\n[a.x.b]\nn = 3\n")
	if !d.Delete([]string{"a", "x"}) || string(d.text) != "# mine\n[a.y]\nn = 2\n" {
		t.Errorf("got %q", d.text)
	}
	if d.Delete([]string{"a", "x"}) {
		t.Error("deleted it twice")
	}
}

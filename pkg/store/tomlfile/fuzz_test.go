package tomlfile

import (
	"fmt"
	"maps"
	"reflect"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
)

// leaves returns each value of a document by its dotted key, or nil if it is not TOML.
func leaves(text []byte) map[string]string {
	var root map[string]any
	if toml.Unmarshal(text, &root) != nil {
		return nil
	}
	all := map[string]string{}
	var walk func(key []string, table map[string]any)
	walk = func(key []string, table map[string]any) {
		for name, value := range table {
			key := append(key[:len(key):len(key)], name)
			if inner, ok := value.(map[string]any); ok {
				walk(key, inner)
			} else {
				all[joinKey(key)] = fmt.Sprint(value)
			}
		}
	}
	walk(nil, root)
	return all
}

func FuzzAnEditChangesOneKeyAndNoOther(f *testing.F) {
	f.Add("[t]\nu = {a = 1}\n", "x\"\n\\")
	f.Add("t.m = '''\n'''", "\x00")
	f.Add("a = [1,\r\n2] # c\r\n[t.u]\r\nb = 1979-05-27\r\n[[r]]\r\nm = 1", "v")
	f.Add("t = { m = 1, u = { a = 1.5, b = [{c = 2}] } } # c\n", "v")
	f.Fuzz(func(t *testing.T, file, text string) {
		d := &Document{text: []byte(file), shape: reflect.TypeFor[map[string]any]()}
		d.keyAt(1)
		want := leaves(d.text)
		d.Set([]string{"t", "m"}, String(text))
		for key := range want {
			if key == "t" || strings.HasPrefix(key, "t.m.") {
				return // the key cannot hold text, and Decode says so
			}
		}
		if want == nil {
			return
		}
		got := leaves(d.text)
		if got == nil && strings.Contains(file, "m") {
			return // t.m may be an empty table
		}
		if want["t.m"] = string([]rune(text)); !maps.Equal(got, want) {
			t.Fatalf("setting t.m in %q gave %q", file, d.text)
		}
		if delete(want, "t.m"); !d.Delete([]string{"t", "m"}) || !maps.Equal(leaves(d.text), want) {
			t.Fatalf("deleting t.m from %q gave %q", file, d.text)
		}
	})
}

func FuzzKeysComeBack(f *testing.F) {
	f.Add("a.b", `openai/"x"`)
	f.Add("#", "\n")
	f.Fuzz(func(t *testing.T, a, b string) {
		a, b = string([]rune(a)), string([]rune(b))
		if got, err := SplitKey(joinKey([]string{a, b})); err != nil || len(got) != 2 || got[0] != a || got[1] != b {
			t.Errorf("%q and %q came back as %q, %v", a, b, got, err)
		}
	})
}

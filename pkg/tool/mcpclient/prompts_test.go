package mcpclient

import "testing"

func TestAPromptsArgumentsArriveAsTheyWereWritten(t *testing.T) {
	p := prompt{Arguments: []argument{{Name: "city"}, {Name: "code"}}}
	const code = "if a:\n    print(\"hi there\", 5\" ) # \"x\" y"
	for typed, want := range map[string][2]string{
		`"New York" "a b"`:       {"New York", "a b"},
		`“New York” a`:           {"New York", "a"},
		`code="a b" Paris Texas`: {"Paris Texas", "a b"},
		`5" disk`:                {`5"`, "disk"},
		"Paris " + code:          {"Paris", code},
	} {
		if got := p.bind(typed); [2]string{got["city"], got["code"]} != want {
			t.Errorf("%q gave %q, want %q", typed, got, want)
		}
	}
}

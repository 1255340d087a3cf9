package canvas

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/structpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
)

func FuzzStateStaysText(f *testing.F) {
	f.Add("</script><script>x()</script>", "# {{ v }} {{none}} {{")
	f.Add("{{v}} $STATE", "[a](javascript:x) <img src=x onerror=y>")
	f.Fuzz(func(t *testing.T, value, content string) {
		value = string([]rune(value))
		c := &v1.Canvas{Content: content + "\n\n{{v}}", State: &structpb.Struct{Fields: map[string]*structpb.Value{"v": structpb.NewStringValue(value)}}}
		if got := fill(c); !strings.HasSuffix(got, value) || !strings.Contains(content, "{{") && got != content+"\n\n"+value {
			t.Errorf("%q with %q gave %q", c.Content, value, got)
		}
		if got := strings.ToLower(body(c) + string(stateJSON(c))); strings.Contains(got, "<script") || strings.Contains(got, "</script") || strings.Contains(got, `href="javascript:`) {
			t.Errorf("%q with %q gave a script: %s", c.Content, value, got)
		}
	})
}

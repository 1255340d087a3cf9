package config

import "testing"

func FuzzSizesAndDurationsComeBack(f *testing.F) {
	for _, seed := range []string{"2 GiB", "1.5mb", "NaN", "-1", "1H 30m", "1e30"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var size, sizeBack Size
		if size.UnmarshalText(text) == nil {
			if written, _ := size.MarshalText(); size.Bytes < 0 || sizeBack.UnmarshalText(written) != nil || sizeBack != size {
				t.Errorf("%q is %v, and came back as %v", text, size, sizeBack)
			}
		}
		var span, spanBack Duration
		if span.UnmarshalText(text) == nil {
			if written, _ := span.MarshalText(); span.Duration < 0 || spanBack.UnmarshalText(written) != nil || spanBack != span {
				t.Errorf("%q is %v, and came back as %v", text, span, spanBack)
			}
		}
	})
}

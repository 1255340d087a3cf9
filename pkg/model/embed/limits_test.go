package embed

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/palyra/palyra/pkg/model/embed/embedtest"
	"github.com/palyra/palyra/pkg/store/config"
)

func TestTheModelReadsOnlyTheStartOfALongText(t *testing.T) {
	t.Parallel()
	m := mustModel(t, source(t, config.Memory{Model: embedtest.Folder(t)}, nil))
	const markers = 2
	for past := range 2 {
		start := strings.Repeat("a ", MaxTokens-markers-1+past)
		got, err := m.Embed(t.Context(), []string{start + "dog", start + "car"})
		if err != nil || slices.Equal(got[0], got[1]) != (past == 1) {
			t.Errorf("%d past the limit, the last word is misjudged: %v", past, err)
		}
	}
}

// silentNetwork answers no request.
type silentNetwork struct{}

func (silentNetwork) RoundTrip(r *http.Request) (*http.Response, error) {
	<-r.Context().Done()
	return nil, r.Context().Err()
}

func TestASilentEndpointIsGivenUp(t *testing.T) {
	defer func(real http.RoundTripper) { http.DefaultTransport = real }(http.DefaultTransport)
	http.DefaultTransport = silentNetwork{}
	m := mustModel(t, source(t, config.Memory{Model: "m", BaseURL: "https://a.test"}, nil))
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		_, err := m.Embed(t.Context(), []string{"a"})
		if wantError(t, err, "embed.EndpointTimeout"); time.Since(began) != EndpointTimeout {
			t.Errorf("it took %v", time.Since(began))
		}
	})
}

func TestAVectorExactlyAtTheLimitIsTaken(t *testing.T) {
	if _, err := parseVectors([]byte(`{"data":[{"embedding":[`+strings.Repeat("1,", MaxDimensions-1)+`1]}]}`), 1); err != nil {
		t.Error(err)
	}
}

package embed

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/palyra/palyra/pkg/model/embed/embedtest"
	"github.com/palyra/palyra/pkg/store/config"
)

func source(t testing.TB, c config.Memory, env map[string]string) *Source {
	return &Source{Settings: func() config.Memory { return c }, Dir: t.TempDir(), Getenv: func(name string) string { return env[name] }}
}

func mustModel(t testing.TB, s *Source) Model {
	t.Helper()
	m, err := s.Model()
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error with %q", err, part)
	}
}

func cosine(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i] * b[i])
	}
	return sum
}

func TestVectorsMatchTheReference(t *testing.T) {
	t.Parallel()
	m := mustModel(t, source(t, config.Memory{Model: embedtest.Folder(t)}, nil))
	data, err := os.ReadFile("testdata/reference.jsonl")
	if err != nil || len(data) == 0 {
		t.Fatal("no reference: ", err)
	}
	for line := range strings.Lines(string(data)) {
		var want struct {
			Text   string
			Vector []float32
		}
		if err := json.Unmarshal([]byte(line), &want); err != nil {
			t.Fatal(err)
		}
		got, err := m.Embed(t.Context(), []string{want.Text})
		if err != nil {
			t.Fatal(err)
		}
		normalize(want.Vector)
		if c := cosine(got[0], want.Vector); !(c >= 0.9999) {
			t.Errorf("%.40q: cosine %f, want 0.9999", want.Text, c)
		}
	}
}

func TestKernelsAgreeWithPortableCode(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	v := make([]float32, 400)
	for i := range v {
		v[i] = float32(random.NormFloat64())
	}
	var got, want [15]float32
	tile(got[:], v, v[150:], 5, 41, 50, 40)
	portableTile(want[:], v, v[150:], 5, 41, 50, 40)
	if !slices.EqualFunc(got[:], want[:], func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-4 }) {
		t.Errorf("tile: got %v, want %v", got, want)
	}
	for _, pair := range [][2][]float32{{v[:200], v[200:]}, {slices.Repeat([]float32{1}, MaxDimensions), slices.Repeat([]float32{-1}, MaxDimensions)}} {
		normalize(pair[0])
		normalize(pair[1])
		p, c := NewProbe(pair[0]), Compress(pair[1])
		if got, want := dot(p.values, c[4:]), portableDot(p.values, c[4:]); got != want {
			t.Errorf("dot: got %d, want %d", got, want)
		}
		if got, want := float64(p.Similarity(c)), cosine(pair[0], pair[1]); math.Abs(got-want) > 0.003 {
			t.Errorf("similarity: got %f, want %f", got, want)
		}
	}
}

func TestDownloadKeepsOnlyWhatMatchesItsChecksum(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, strings.Repeat("weights", 100))
	}))
	defer mirror.Close()
	env := map[string]string{"HF_ENDPOINT": mirror.URL, "PALYRA_DISCOVER": "off"}
	s, quiet := source(t, config.Memory{}, env), func(_, _ int64) {}
	if err := s.Fetch(t.Context(), true, quiet); err != nil {
		t.Error(err)
	}
	_, err := s.Model()
	wantError(t, err, "PALYRA_DISCOVER=off")
	delete(env, "PALYRA_DISCOVER")
	for _, retry := range []bool{false, false, true} {
		wantError(t, s.Fetch(t.Context(), retry, quiet), "checksum is wrong")
	}
	if left, _ := os.ReadDir(s.defaultDir()); len(left) > 0 || requests.Load() != 2 {
		t.Errorf("got files %v and %d requests, want none and 2", left, requests.Load())
	}
}

func TestEndpointGetsItsKeyAndBoundedText(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.Header.Get("Authorization") != "Bearer k" || strings.Count(string(body), "z") != MaxEndpointTextBytes {
			http.Error(w, "no entry", http.StatusUnauthorized)
			return
		}
		fmt.Fprint(w, `{"data":[{"index":1,"embedding":[0,2]},{"index":0,"embedding":[3,0]}]}`)
	}))
	defer server.Close()
	c, texts := config.Memory{Model: "m", BaseURL: server.URL, APIKeyEnv: "KEY"}, []string{"a", strings.Repeat("z", MaxEndpointTextBytes+1)}
	got, err := mustModel(t, source(t, c, map[string]string{"KEY": "k"})).Embed(t.Context(), texts)
	if fmt.Sprint(got) != "[[1 0] [0 1]]" {
		t.Errorf("got %v, %v", got, err)
	}
	_, err = mustModel(t, source(t, c, map[string]string{"KEY": "old"})).Embed(t.Context(), texts)
	wantError(t, err, "no entry")
	_, err = source(t, c, nil).Model()
	wantError(t, err, "has no KEY")
	_, err = parseVectors([]byte(`{"data":[{"embedding":[`+strings.Repeat("1,", MaxDimensions)+`1]}]}`), 1)
	wantError(t, err, "embed.MaxDimensions")
}

func FuzzTokenizer(f *testing.F) {
	f.Add("Aé, 東京 \xff aab")
	pieces := []string{"[UNK]", "[CLS]", "[SEP]", "a", "##a", "##b"}
	tokens, _ := newTokenizer(strings.Join(pieces, "\n"))
	f.Fuzz(func(t *testing.T, text string) {
		all, cut := tokens.encode(text, 1<<30), tokens.encode(text, 6)
		if len(cut) != min(6, len(all)) || cut[0] != 1 || cut[len(cut)-1] != 2 || !slices.Equal(cut[:len(cut)-1], all[:len(cut)-1]) {
			t.Fatalf("got %v, and without a limit %v", cut, all)
		}
		spelled := ""
		for _, id := range all[1 : len(all)-1] {
			spelled += " " + pieces[id]
		}
		same := func(got, word string) bool { return got == word || got == "[UNK]" }
		if got := strings.Fields(strings.ReplaceAll(spelled, " ##", "")); !slices.EqualFunc(got, strings.Fields(fold(text)), same) {
			t.Errorf("the tokens of %q spell %q", text, got)
		}
	})
}

func FuzzAnEndpointsVectorsAreAllUsable(f *testing.F) {
	f.Add([]byte(`{"data":[{"index":1,"embedding":[3e38,3e38]},{"index":0,"embedding":[0,1e-45]}]}`))
	f.Add([]byte(`{"data":[{"embedding":[0]},{"embedding":[1,2]}]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		vectors, _ := parseVectors(body, 2)
		for _, v := range vectors {
			if length := cosine(v, v); len(v) == 0 || length != 0 && !(math.Abs(length-1) < 1e-3) {
				t.Errorf("%s gave %v", body, v)
			}
		}
	})
}

func FuzzTensors(f *testing.F) {
	const header = `{"w":{"dtype":"F32","shape":[2],"data_offsets":[0,8]}}`
	f.Add(append([]byte{byte(len(header)), 0, 0, 0, 0, 0, 0, 0}, header+"12345678"...))
	f.Add([]byte("version https://git-lfs"))
	f.Fuzz(func(t *testing.T, file []byte) {
		if all, err := parseTensors(file); err == nil && len(all.floats("w", 2)) != 2 && all.err == nil {
			t.Error("a bad tensor gave no error")
		} else if err == nil && all.err == nil {
			stored, _ := binary.Append(nil, binary.LittleEndian, all.floats("w", 2))
			if e := all.entries["w"]; !bytes.Equal(stored, all.data[e.Offsets[0]:e.Offsets[1]]) && !math.IsNaN(cosine(all.floats("w", 2), []float32{1, 1})) {
				t.Errorf("%v is not what the file holds", all.floats("w", 2))
			}
		}
	})
}

// The target is 25 ms.
func BenchmarkEmbedShortSentence(b *testing.B) {
	m := mustModel(b, source(b, config.Memory{Model: embedtest.Folder(b)}, nil))
	for b.Loop() {
		if _, err := m.Embed(b.Context(), []string{"The staging database listens on port 5433 and is reset every night."}); err != nil {
			b.Fatal(err)
		}
	}
}

package memory

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/model/embed"
	"github.com/palyra/palyra/pkg/model/embed/embedtest"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/tool"
)

type fixture struct {
	*Store
	t        testing.TB
	ctx      context.Context
	dir      string
	settings atomic.Pointer[config.Memory]
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newFixture(t testing.TB, c config.Memory) *fixture {
	f := &fixture{t: t, ctx: access.With(t.Context(), access.Owner()), dir: t.TempDir()}
	f.settings.Store(&c)
	db := must(store.Open(t.Context(), filepath.Join(f.dir, "db")))
	source := &embed.Source{Settings: func() config.Memory { return *f.settings.Load() }}
	f.Store = New(Config{
		DB: db, Model: source.Model, Log: slog.New(slog.DiscardHandler), Clean: strings.NewReplacer("hunter2", "[masked]").Replace,
		Agent: func(name string) (*v1.AgentRecord, error) { return &v1.AgentRecord{Key: name}, nil },
	})
	t.Cleanup(func() { f.Close(); db.Close() })
	return f
}

func noModel() config.Memory { return config.Memory{Model: "off"} }

func scripted(t testing.TB) config.Memory {
	return config.Memory{Model: "one", BaseURL: embedtest.Serve(t, "dog pet puppy", "refused connect e4012", "car vehicle")}
}

func (f *fixture) ingest(items ...*v1.MemoryItem) *v1.IngestMemoryResponse {
	return must(f.Ingest(f.ctx, &v1.IngestMemoryRequest{Items: items}))
}

// add stores pairs of key and text.
func (f *fixture) add(pairs ...string) {
	for pair := range slices.Chunk(pairs, 2) {
		f.ingest(&v1.MemoryItem{Key: pair[0], Text: pair[1]})
	}
}

func (f *fixture) wantFor(req *v1.SearchMemoryRequest, keys string) *v1.SearchMemoryResponse {
	f.t.Helper()
	found := must(f.Search(f.ctx, req))
	var got []string
	for _, hit := range found.Hits {
		got = append(got, hit.Key)
	}
	if strings.Join(got, " ") != keys {
		f.t.Errorf("%v: got %v, want %q", req, got, keys)
	}
	return found
}

func (f *fixture) want(query, keys string) *v1.SearchMemoryResponse {
	f.t.Helper()
	return f.wantFor(&v1.SearchMemoryRequest{Query: query}, keys)
}

func (f *fixture) reindex() { must(0, f.Reindex(f.ctx, func(_, _ int32) error { return nil })) }

// Pitfall 27.
func TestAWriteIsFoundAtOnceAndAnExactMatchWins(t *testing.T) {
	t.Parallel()
	f := newFixture(t, scripted(t))
	f.add("k1", "The dog is Biscuit", "k2", "Why is the connection refused? The connection gets refused at night", "k3", "The car's dog alarm shows E4012")
	f.want("puppy", "k1 k3")
	f.want("why is the connection refused with E4012?", "k3 k2")
	f.wantFor(&v1.SearchMemoryRequest{Query: "k2", Limit: 1}, "k2")
	f.add("k1", "It was sold")
	f.want("puppy", "k3")
	must(f.Delete(f.ctx, "k3"))
	f.want("puppy", "")
}

// Pitfall 27.
func TestKeywordsWorkWithoutAModelAndAreOnlyText(t *testing.T) {
	t.Parallel()
	for _, c := range []config.Memory{noModel(), {Model: "m", BaseURL: embedtest.Serve(t) + "/broken"}} {
		f := newFixture(t, c)
		f.add("k1", "We live NEAR the café", "k2", "東京タワーは高いです", "k3", "我的猫喜欢吃饺子", "k4", "서울에서 만나요")
		for query, want := range map[string]string{
			`NEAR(`: "k1", `-cafe*`: "k1", `"living`: "k1", `text: NOT ^café`: "k1", `* - " \`: "", "the": "k1", "タワー": "k2", "猫": "k3", "谁喜欢饺子": "k3", "서울": "k4",
		} {
			if found := f.want(query, want); !found.KeywordOnly || !strings.Contains(found.Note, "keyword only") {
				t.Errorf("got %v, want a notice", found)
			}
		}
		if err := f.Reindex(f.ctx, func(_, _ int32) error { return nil }); !errors.Is(err, fault.ErrState) {
			t.Errorf("reindex: got %v, want a refusal", err)
		}
	}
}

func TestScopesAndFiltersHoldForWordsAndMeaning(t *testing.T) {
	t.Parallel()
	f := newFixture(t, scripted(t))
	f.ingest(&v1.MemoryItem{Key: "all", Text: "dog", Source: "s"}, &v1.MemoryItem{Key: "ops", Text: "dog", Source: "s", Agent: "ops", Tags: []string{"Red"}})
	for _, query := range []string{"dog", "puppy"} {
		f.want(query, "all")
		f.wantFor(&v1.SearchMemoryRequest{Query: query, Agent: "dev"}, "all")
		f.wantFor(&v1.SearchMemoryRequest{Query: query, Agent: "ops", Tags: []string{"RED"}}, "ops")
		f.wantFor(&v1.SearchMemoryRequest{Query: query, Source: "other"}, "")
	}
	if _, err := f.prepareForget(f.ctx, &tool.Env{Principal: access.OwnerPrincipal, Agent: "dev"}, struct{ ID string }{"ops"}); !errors.Is(err, fault.ErrNotFound) {
		t.Errorf("another agent's item: got %v", err)
	}
	id := must(f.Get(f.ctx, "all")).Id.Ulid
	f.ctx = access.With(f.ctx, access.Caller{Principal: "guest"})
	f.want("dog", "")
	if _, err := f.Get(f.ctx, id); err == nil || must(f.Purge(f.ctx, &v1.PurgeMemoryRequest{All: true})) > 0 {
		t.Error("a guest reached the owner's items")
	}
}

func TestStoringAgainAddsNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, noModel())
	file := func(texts ...string) string {
		req := &v1.IngestMemoryRequest{ReplaceSources: true}
		for _, text := range texts {
			req.Items = append(req.Items, &v1.MemoryItem{Text: text, Source: "a.md"})
		}
		r := must(f.Ingest(f.ctx, req))
		return fmt.Sprint(r.Added, r.Unchanged, r.Removed)
	}
	if got := []string{file("a", "b"), file("a", "b"), file("a", "c")}; !slices.Equal(got, []string{"2 0 0", "0 2 0", "1 1 1"}) {
		t.Errorf("added, unchanged and removed: got %q", got)
	}
}

func TestWhatIsForgottenExpiredOrSecretIsNotOnDisk(t *testing.T) {
	t.Parallel()
	f := newFixture(t, noModel())
	f.add("k1", "zanzibar", "k2", "password hunter2")
	f.ingest(&v1.MemoryItem{Key: "k3", Text: "quagga", ExpireTime: timestamppb.New(time.Now().Add(time.Hour))})
	f.want("quagga", "k3")
	must(f.Delete(f.ctx, "k1"))
	must(0, f.cfg.DB.Write(f.ctx, store.Lazy, func(tx *store.Tx) error {
		_, err := tx.Exec("UPDATE memories SET expires = 1 WHERE expires")
		return err
	}))
	f.want("quagga zanzibar", "")
	for _, name := range must(filepath.Glob(f.dir + "/*")) {
		for _, word := range []string{"zanzibar", "quagga", "hunter2"} {
			if bytes.Contains(must(os.ReadFile(name)), []byte(word)) {
				t.Errorf("%s holds %s", name, word)
			}
		}
	}
}

// Pitfall 27.
func TestAStaleIndexSaysSoAndIsRebuilt(t *testing.T) {
	t.Parallel()
	f := newFixture(t, scripted(t))
	var items []*v1.MemoryItem
	for i := range 2 * batchSize {
		items = append(items, &v1.MemoryItem{Text: fmt.Sprint("note ", i)})
	}
	f.ingest(append(items, &v1.MemoryItem{Key: "k", Text: "tea"})...)
	f.reindex()
	f.want("drink", "")
	f.Close() // so that the index stays stale until it has been seen
	f.settings.Store(&config.Memory{Model: "two", BaseURL: embedtest.Serve(t, "tea drink")})
	if found := f.want("tea", "k"); !strings.Contains(found.Note, "still being indexed") {
		t.Errorf("got %v, want a notice", found)
	}
	f.Store = New(f.cfg)
	f.reindex()
	if found := f.want("drink", "k"); found.Note != "" {
		t.Errorf("got the notice %q", found.Note)
	}
}

// Pitfall 27.
func TestRecallIsBounded(t *testing.T) {
	t.Parallel()
	f, env := newFixture(t, noModel()), &tool.Env{Principal: access.OwnerPrincipal}
	for i := range MaxRecallItems + 1 {
		f.add(fmt.Sprint("s", i), "the dog", fmt.Sprint("l", i), strings.Repeat("猫 ", 2000))
	}
	if got := f.Recall(f.ctx, env, strings.Repeat("x ", MaxQueryBytes)+"dog"); strings.Count(got, "\n- ") != MaxRecallItems {
		t.Errorf("got %q, want %d items", got, MaxRecallItems)
	}
	if got := f.Recall(f.ctx, env, "猫"); got == "" || len(got) > MaxRecallBytes {
		t.Errorf("got %d bytes", len(got))
	}
	if got := f.Recall(f.ctx, env, "what is the"); got != "" {
		t.Errorf("common words recalled %q", got)
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	f, long := newFixture(t, noModel()), func(n int) string { return strings.Repeat("a", n+1) }
	ingest := func(items ...*v1.MemoryItem) error {
		_, err := f.Ingest(f.ctx, &v1.IngestMemoryRequest{Items: items})
		return err
	}
	_, longQuery := f.Search(f.ctx, &v1.SearchMemoryRequest{Query: long(MaxQueryBytes)})
	_, manyHits := f.Search(f.ctx, &v1.SearchMemoryRequest{Query: "a", Limit: MaxHits + 1})
	_, blankFilter := f.Purge(f.ctx, &v1.PurgeMemoryRequest{Filter: &v1.MemoryFilter{Tags: []string{" "}}})
	for want, err := range map[string]error{
		"MaxTextBytes": ingest(&v1.MemoryItem{Text: long(MaxTextBytes)}), "MaxLabelBytes": ingest(&v1.MemoryItem{Text: "a", Key: long(MaxLabelBytes)}),
		"MaxTags": ingest(&v1.MemoryItem{Text: "a", Tags: make([]string, MaxTags+1)}), "MaxIngestItems": ingest(make([]*v1.MemoryItem, MaxIngestItems+1)...),
		"needs an agent": ingest(&v1.MemoryItem{Text: "a", Scope: agentScope}), "MaxQueryBytes": longQuery, "MaxHits": manyHits, "every memory": blankFilter,
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	var many string
	for i := range MaxQueryTerms + 1 {
		many += fmt.Sprint(" ", i)
	}
	if got := strings.Count(anyWord(many, true), " OR ") + 1; got != MaxQueryTerms {
		t.Errorf("got %d terms, want %d", got, MaxQueryTerms)
	}
}

// Pitfall 27.
func FuzzAMemoryIsFoundByItsOwnText(f *testing.F) {
	f.Add(`"a" NEAR(b*) -c:d ^ 東京 x_1 ` + "\x00\u0301")
	f.Add("the")
	s := newFixture(f, noModel())
	f.Fuzz(func(t *testing.T, query string) {
		query = string([]rune(query))
		_, _ = s.Ingest(s.ctx, &v1.IngestMemoryRequest{Items: []*v1.MemoryItem{{Key: "k", Text: query}}})
		found, err := s.Search(s.ctx, &v1.SearchMemoryRequest{Query: query})
		if err != nil && !errors.Is(err, fault.ErrInvalid) && !errors.Is(err, fault.ErrLimit) {
			t.Errorf("%q: %v", query, err)
		}
		if err == nil && len(found.Hits) == 0 && strings.ContainsFunc(query, unicode.IsLetter) && len(words(query)) < MaxQueryTerms && !strings.Contains(query, "hunter2") {
			t.Errorf("%q does not find itself", query)
		}
	})
}

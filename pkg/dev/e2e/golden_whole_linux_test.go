package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
)

func goldenHomes(t *testing.T) []string {
	all := must(filepath.Glob(filepath.Join(pt.Root(), "pkg", "dev", "e2e", "testdata", "golden", "*.*.*")))
	if len(all) == 0 {
		t.Fatal("there is no golden home")
	}
	return all
}

func TestGoldenHomesHoldEveryTableAndKindOfEvent(t *testing.T) {
	t.Parallel()
	checkGoldenIsWhole(t, goldenHomes(t))
}

func checkGoldenIsWhole(t *testing.T, homes []string) {
	held := map[string]bool{}
	tables := "SELECT name FROM pragma_table_list WHERE type IN ('table', 'virtual') AND name NOT LIKE 'sqlite_%'"
	for _, golden := range homes {
		dir := t.TempDir()
		buildFromText(filepath.Join(golden, "home"), dir)
		db := openSQLite(filepath.Join(dir, "palyra.db"))
		for _, table := range query(db, tables) {
			if len(query(db, fmt.Sprint("SELECT 1 FROM ", table[0], " LIMIT 1"))) > 0 {
				held[fmt.Sprint("table ", table[0])] = true
			}
		}
		for _, row := range query(db, "SELECT body FROM journal") {
			e := new(v1.JournalEvent)
			must(0, proto.Unmarshal(row[0].([]byte), e))
			e.Event.ProtoReflect().Range(func(f protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
				held["event "+string(f.Name())] = true
				return true
			})
		}
		must(0, db.Close())
	}

	var want []string
	kinds := new(v1.RunStreamEvent).ProtoReflect().Descriptor().Oneofs().ByName("event").Fields()
	for i := range kinds.Len() {
		want = append(want, "event "+string(kinds.Get(i).Name()))
	}
	h := pt.New(t)
	h.OK("daemon", "token")
	h.OK("daemon", "stop")
	fresh := openSQLite(filepath.Join(h.Dir, "palyra.db"))
	defer fresh.Close()
	for _, table := range query(fresh, tables) {
		want = append(want, fmt.Sprint("table ", table[0]))
	}
	for _, what := range want {
		if !held[what] {
			t.Errorf("no golden home holds the %s; use it in TestGoldenHomeCanBeMade, and run `task golden`", what)
		}
	}
}

func TestReleasedMigrationsNeverChange(t *testing.T) {
	t.Parallel()
	for _, golden := range goldenHomes(t) {
		for line := range strings.Lines(string(must(os.ReadFile(filepath.Join(golden, "migrations.sha256"))))) {
			sum, name, _ := strings.Cut(strings.TrimSpace(line), "  ")
			data, err := os.ReadFile(filepath.Join(pt.Root(), "pkg", "store", "migrations", name))
			if err != nil || fmt.Sprintf("%x", sha256.Sum256(data)) != sum {
				t.Errorf("%s is not as %s released it; put it back, and add a new migration", name, filepath.Base(golden))
			}
		}
	}
}

func TestGoldenHomesAreTextWithNothingOfTheirMachine(t *testing.T) {
	t.Parallel()
	foreign := regexp.MustCompile(`/root/|/home/[a-z]+/\.|/tmp/Test|palyra_[A-Z2-7]{26}|sk-[a-zA-Z0-9-]{20}|PRIVATE KEY`)
	for _, golden := range goldenHomes(t) {
		eachFileIn(golden, func(name string, data []byte) {
			if !isText(data) {
				t.Errorf("%s is not text", name)
			}
		})
		built := t.TempDir()
		buildFromText(golden, built)
		eachFileIn(built, func(name string, data []byte) {
			if found := foreign.Find(data); found != nil {
				t.Errorf("%s holds %q", name, found)
			}
		})
	}
}

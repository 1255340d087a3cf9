package sandbox

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/palyra/palyra/pkg/base/disk"
)

func TestACommandThatFillsItsTempFolderIsEndedAndIdleCachesGoFirst(t *testing.T) {
	for name, limit := range map[string]func(*quota, string){
		"the quota": func(q *quota, _ string) { q.most = modestBytes },
		"the floor": func(q *quota, top string) {
			q.short = func(string) int64 { return max(0, disk.Usage(top)-modestBytes) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, Basic)
			if f.quota.most != MaxCacheBytes || f.quota.short(f.cfg.Home) > MinFreeBytes {
				t.Error("the defaults are not the limits")
			}
			top := f.cfg.Dir
			idle := filepath.Join(top, "00000000000000aa", "cache", "old")
			f.write(idle, string(make([]byte, 2*modestBytes)))
			limit(f.quota, top)
			f.quota.measured = time.Time{}
			_, err := f.Run(t.Context(), f.command(`head -c 20000000 /dev/zero > $TMPDIR/big; sleep 600`), io.Discard)
			if _, statErr := os.Stat(idle); !errors.Is(err, ErrNoRoom) || statErr == nil || disk.Usage(top) > modestBytes {
				t.Errorf("got %v, with %d bytes left", err, disk.Usage(top))
			}
			f.works("echo on > $TMPDIR/a; cat $TMPDIR/a", "on")
		})
	}
}

func TestAResultKnowsWhichMasksWereOpened(t *testing.T) {
	f := newFixture(t, Full)
	f.write(".env", "A_KEY=one-1\n")
	f.write("api/.env.local", "B_KEY=two-2\n")
	for line, want := range map[string][]string{
		"ls -lR > /dev/null":      nil,
		"cat .e?v > /dev/null":    {f.abs(".env")},
		"cp -r api $TMPDIR/other": {f.abs("api/.env.local")},
	} {
		if _, exit := f.run(line); !slices.Equal(exit.Withheld, want) {
			t.Errorf("%s met %q, want %q", line, exit.Withheld, want)
		}
	}
	opens := func(c *Command) { c.Opens = func(path string) bool { return path == f.abs(".env") } }
	f.works("cat .env; grep -c two api/.env.local || true", "one-1\n0", opens)
	f.blocked("echo >> .env", opens)
}

func TestInstructionsAndOtherToolsSettingsStayAsTheyAre(t *testing.T) {
	f := newFixture(t, Full)
	f.write("AGENTS.md", "rules\n")
	f.write(".agents/skills/a/SKILL.md", "a skill\n")
	f.write(".claude/settings.json", "{}")
	tainted := func(c *Command) { c.Tainted = true }
	f.blocked("echo more >> AGENTS.md", tainted)
	f.blocked("mkdir .agents/skills/b", tainted)
	f.works("echo more >> AGENTS.md; cat AGENTS.md", "more")
	f.blocked("echo x > .claude/settings.json")
	f.blocked("mv .claude aside")
}

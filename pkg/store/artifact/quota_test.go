package artifact

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/ids"
)

func TestOldOutputsMakeRoomAndAttachmentsStay(t *testing.T) {
	s, session := Store{Root: t.TempDir(), Quota: &Quota{Most: 8 << 20}}, ids.New()
	if disk.Short(s.Root, MinFreeBytes) > 0 {
		t.Skip("the disk is nearly full")
	}
	attachment, err := s.Put(session, "a.txt", []byte("mine"))
	for i := 0; err == nil && i < 6; i++ {
		var w *Stream
		if w, err = s.Create(session, fmt.Sprint(OutputPrefix, i)); err == nil {
			_, err = w.WriteString(strings.Repeat("x", 2<<20))
			_ = w.Close()
			_ = os.Chtimes(w.Name(), time.Time{}, time.Now().Add(time.Duration(i-9)*time.Hour))
		}
	}
	_, oldest := s.Read(session, OutputPrefix+"0")
	_, newest := s.Read(session, OutputPrefix+"5")
	_, kept := s.Read(session, attachment)
	if err != nil || oldest == nil || newest != nil || kept != nil || disk.Usage(s.Root) > s.Quota.Most {
		t.Errorf("got %v, with %d bytes held; the oldest: %v, the newest: %v, the attachment: %v", err, disk.Usage(s.Root), oldest, newest, kept)
	}
	if _, err := s.Put(session, "big", make([]byte, 9<<20)); err == nil || !strings.Contains(err.Error(), "artifact.MaxTotalBytes") {
		t.Errorf("past the quota: %v", err)
	}
}

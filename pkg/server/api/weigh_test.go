package api

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/tool/memory"
)

func TestARequestOfCountlessPartsIsRefusedBeforeItIsUnpacked(t *testing.T) {
	got := new(v1.IngestMemoryRequest)
	for name, err := range map[string]error{
		"empty items":         weighed{}.Unmarshal(bytes.Repeat([]byte{0x0a, 0}, MaxRequestValues/messageWeight), got),
		"empty items as JSON": strictJSON("json").Unmarshal([]byte(`{"items":[{}`+strings.Repeat(",{}", 3_000_000)+"]}"), got),
		"empty tags as JSON":  strictJSON("json").Unmarshal([]byte(`{"items":[{"tags":[""`+strings.Repeat(`,""`, MaxRequestValues)+"]}]}"), got),
	} {
		if !errors.Is(err, errTooManyValues) || len(got.Items) > 0 {
			t.Errorf("%s: got %v, and %d items", name, err, len(got.Items))
		}
	}
	item := &v1.MemoryItem{Text: strings.Repeat(`{,"`, 40), Tags: []string{"a", "b"}, CreateTime: timestamppb.Now(), UpdateTime: timestamppb.Now()}
	largest := &v1.IngestMemoryRequest{Items: slices.Repeat([]*v1.MemoryItem{item}, memory.MaxIngestItems)}
	wire, _ := proto.Marshal(largest)
	text, _ := protojson.Marshal(largest)
	if err := (weighed{}).Unmarshal(wire, got); err != nil || weighJSON(text) > MaxRequestValues {
		t.Errorf("the largest import: %v, and as JSON it weighs %d", err, weighJSON(text))
	}
}

func FuzzWeighingTakesAnyBytes(f *testing.F) {
	f.Add([]byte{0x0a, 2, 0x0a, 0, 0x0a, 9})
	f.Fuzz(func(t *testing.T, data []byte) {
		m := new(v1.IngestMemoryRequest)
		weight := weighWire(data, m.ProtoReflect().Descriptor(), 0)
		if proto.Unmarshal(data, m) == nil && weight < len(m.Items)*messageWeight {
			t.Errorf("%d items weigh %d", len(m.Items), weight)
		}
	})
}

package embed

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"unsafe"
)

const weightsFile = "model.safetensors"

// tensors reads a safetensors file in place. It keeps its first error, so that
// a model can be put together without a check on each line.
type tensors struct {
	entries map[string]tensorEntry
	data    []byte
	err     error
}

type tensorEntry struct {
	Type    string `json:"dtype"`
	Shape   []int  `json:"shape"`
	Offsets [2]int `json:"data_offsets"`
}

func parseTensors(file []byte) (*tensors, error) {
	if len(file) < 8 || binary.LittleEndian.Uint64(file) > uint64(len(file)-8) {
		return nil, errors.New(weightsFile + " is not a safetensors file; if it came from git, fetch it with Git LFS")
	}
	end := 8 + int(binary.LittleEndian.Uint64(file))
	t := &tensors{data: file[end:]}
	if err := json.Unmarshal(file[8:end], &t.entries); err != nil {
		return nil, fmt.Errorf("read %s: %w", weightsFile, err)
	}
	return t, nil
}

// floats returns the float32 tensor of a name and shape.
func (t *tensors) floats(name string, shape ...int) []float32 {
	e, count := t.entries[name], 1
	for _, n := range shape {
		count *= n
	}
	from, to := e.Offsets[0], e.Offsets[1]
	if e.Type != "F32" || !slices.Equal(e.Shape, shape) || from < 0 || to > len(t.data) || to <= from || to-from != 4*count {
		if t.err == nil {
			t.err = fmt.Errorf("%s has no whole float32 tensor %s of shape %v", weightsFile, name, shape)
		}
		return nil
	}
	start := unsafe.Pointer(&t.data[from])
	if uintptr(start)%4 == 0 && binary.NativeEndian.Uint16([]byte{1, 0}) == 1 {
		return unsafe.Slice((*float32)(start), count)
	}
	copied := make([]float32, count)
	_, _ = binary.Decode(t.data[from:to], binary.LittleEndian, copied) // the size was checked
	return copied
}

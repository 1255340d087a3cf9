package embed

import (
	"encoding/binary"
	"math"
)

// codeLanes divides the number of bytes that follow a Code's scale.
const codeLanes = 32

// Code is a vector in a quarter of its size, and how it is stored: a
// little-endian float32 scale, then a signed byte for each number, then zeros.
type Code []byte

// Compress returns v as a Code.
func Compress(v []float32) Code {
	code := make(Code, 4+roundUp(len(v), codeLanes))
	step := largest(v) / math.MaxInt8
	binary.LittleEndian.PutUint32(code, math.Float32bits(step))
	for i, x := range v {
		code[4+i] = byte(int8(math.Round(float64(x / step))))
	}
	return code
}

// largest is never zero.
func largest(v []float32) float32 {
	top := float32(1e-20)
	for _, x := range v {
		top = max(top, x, -x)
	}
	return top
}

// Probe is a vector made ready for comparing with many Codes.
type Probe struct {
	values []int16
	step   float32
}

// NewProbe returns v as a Probe.
func NewProbe(v []float32) Probe {
	// With this range, a sum over MaxDimensions fits in 32 bits.
	const most = 2047
	p := Probe{make([]int16, roundUp(len(v), codeLanes)), largest(v) / most}
	for i, x := range v {
		p.values[i] = int16(math.Round(float64(x / p.step)))
	}
	return p
}

// Similarity returns the cosine between the two vectors, or 0 if their sizes differ.
func (p Probe) Similarity(c Code) float32 {
	if len(c) != 4+len(p.values) || len(p.values) == 0 {
		return 0
	}
	return float32(dot(p.values, c[4:])) * p.step * math.Float32frombits(binary.LittleEndian.Uint32(c))
}

func portableDot(a []int16, b []byte) int32 {
	var even, odd int32
	for ; len(a) >= 4 && len(b) >= 4; a, b = a[4:], b[4:] {
		even += int32(a[0])*int32(int8(b[0])) + int32(a[2])*int32(int8(b[2]))
		odd += int32(a[1])*int32(int8(b[1])) + int32(a[3])*int32(int8(b[3]))
	}
	return even + odd
}

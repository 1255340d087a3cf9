package embed

import "golang.org/x/sys/cpu"

//go:noescape
func tileAVX2(out, a, b *float32, outStride, aStride, bStride, n int)

//go:noescape
func dotAVX2(a *int16, b *byte, n int) int32

func tile(out, a, b []float32, outStride, aStride, bStride, n int) {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		tileAVX2(&out[0], &a[0], &b[0], outStride, aStride, bStride, n)
	} else {
		portableTile(out, a, b, outStride, aStride, bStride, n)
	}
}

func dot(a []int16, b []byte) int32 {
	if cpu.X86.HasAVX2 {
		return dotAVX2(&a[0], &b[0], len(a))
	}
	return portableDot(a, b)
}

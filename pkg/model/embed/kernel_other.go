//go:build !amd64

package embed

func tile(out, a, b []float32, outStride, aStride, bStride, n int) {
	portableTile(out, a, b, outStride, aStride, bStride, n)
}

func dot(a []int16, b []byte) int32 { return portableDot(a, b) }

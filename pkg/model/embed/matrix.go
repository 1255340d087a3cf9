package embed

const (
	// lanes divides the length of every row that is multiplied.
	lanes = 8
	// One tile is the products of tileRows rows with tileCols others.
	tileRows, tileCols = 3, 4
)

// matrix is rows of cols numbers that start stride apart.
type matrix struct {
	data               []float32
	rows, cols, stride int
}

func roundUp(n, step int) int { return (n + step - 1) / step * step }

// newMatrix leaves spare rows, so that multiply can work in whole tiles.
func newMatrix(rows, cols int) matrix {
	return matrix{make([]float32, (rows+tileCols)*cols), rows, cols, cols}
}

func (m matrix) row(i int) []float32 { return m.data[i*m.stride:][:m.cols] }

func (m matrix) columns(from, count int) matrix {
	return matrix{m.data[from:], m.rows, count, m.stride}
}

// multiply sets out to a times the transpose of b.
func multiply(out, a, b matrix) {
	// The kernel checks no bounds.
	lastA, lastB := roundUp(a.rows, tileRows)-1, roundUp(b.rows, tileCols)-1
	_, _, _ = a.row(lastA), b.row(lastB)[a.cols-1], out.row(lastA)[lastB]
	for j := 0; j < b.rows; j += tileCols {
		for i := 0; i < a.rows; i += tileRows {
			tile(out.data[i*out.stride+j:], a.data[i*a.stride:], b.data[j*b.stride:], out.stride, a.stride, b.stride, a.cols)
		}
	}
}

func portableTile(out, a, b []float32, outStride, aStride, bStride, n int) {
	b0, b1, b2, b3 := b[:n], b[bStride:][:n], b[2*bStride:][:n], b[3*bStride:][:n]
	for i := range tileRows {
		var s0, s1, s2, s3 float32
		for k, x := range a[i*aStride:][:n] {
			s0 += x * b0[k]
			s1 += x * b1[k]
			s2 += x * b2[k]
			s3 += x * b3[k]
		}
		*(*[tileCols]float32)(out[i*outStride:]) = [tileCols]float32{s0, s1, s2, s3}
	}
}

package embed

import (
	"context"
	"fmt"
	"math"
	"runtime/debug"
	"slices"
)

// encoder is a BERT model whose output is the mean of its last layer.
type encoder struct {
	shape
	id                     string
	tokenizer              *tokenizer
	words, places, segment []float32
	inputNorm              affine
	layers                 []layer
}

type layer struct {
	query, key, value, mix, mixNorm affine
	widen, narrow, outputNorm       affine
}

type affine struct{ weight, bias []float32 }

func (e *encoder) ID() string { return e.id }

func (e *encoder) Embed(ctx context.Context, texts []string) (vectors [][]float32, err error) {
	// Reading a mapped file that was cut short would otherwise end the daemon.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("the embedding model failed: %v; if its file was changed, run `palyra daemon restart`", fault)
		}
	}()
	for _, text := range texts {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		vectors = append(vectors, e.run(e.tokenizer.encode(text, min(MaxTokens, e.Positions))))
	}
	return vectors, nil
}

func (e *encoder) run(tokens []int32) []float32 {
	n, h := len(tokens), e.Hidden
	x, q, k, v, wide := newMatrix(n, h), newMatrix(n, h), newMatrix(n, h), newMatrix(n, h), newMatrix(n, e.Inner)
	for i, token := range tokens {
		add(x.row(i), e.words[int(token)*h:])
		add(x.row(i), e.places[i*h:])
		add(x.row(i), e.segment)
		e.inputNorm.standardize(x.row(i), e.Epsilon)
	}
	scores, values := newMatrix(n, roundUp(n, lanes)), newMatrix(h/e.Heads, roundUp(n, lanes))
	for _, l := range e.layers {
		l.query.apply(q, x)
		l.key.apply(k, x)
		l.value.apply(v, x)
		for head, width := 0, h/e.Heads; head < e.Heads; head++ {
			attend(q.columns(head*width, width), k.columns(head*width, width), v.columns(head*width, width), scores, values)
		}
		l.mix.apply(k, q)
		e.residual(x, k, l.mixNorm)
		l.widen.apply(wide, x)
		gelu(wide.data[:n*e.Inner])
		l.narrow.apply(k, wide)
		e.residual(x, k, l.outputNorm)
	}
	mean := make([]float32, h)
	for i := range n {
		add(mean, x.row(i))
	}
	normalize(mean)
	return mean
}

// attend replaces one head's queries by what they attend to. scores and values are scratch.
func attend(q, k, v, scores, values matrix) {
	multiply(scores, q, k)
	for i := range q.rows {
		row := scores.row(i)
		softmax(row[:q.rows], 1/math.Sqrt(float64(q.cols)))
		clear(row[q.rows:])
		for j, x := range v.row(i) {
			values.data[j*values.stride+i] = x
		}
	}
	multiply(q, scores, values)
}

func (e *encoder) residual(x, change matrix, norm affine) {
	for i := range x.rows {
		add(x.row(i), change.row(i))
		norm.standardize(x.row(i), e.Epsilon)
	}
}

func (a affine) apply(out, in matrix) {
	multiply(out, in, matrix{a.weight, out.cols, in.cols, in.cols})
	for i := range out.rows {
		add(out.row(i), a.bias)
	}
}

// standardize is layer normalization.
func (a affine) standardize(row []float32, epsilon float32) {
	var mean, variance float32
	for _, x := range row {
		mean += x
	}
	mean /= float32(len(row))
	for _, x := range row {
		variance += (x - mean) * (x - mean)
	}
	scale := float32(1 / math.Sqrt(float64(variance/float32(len(row))+epsilon)))
	for i, x := range row {
		row[i] = (x-mean)*scale*a.weight[i] + a.bias[i]
	}
}

func add(to, from []float32) {
	for i, x := range from[:len(to)] {
		to[i] += x
	}
}

func softmax(row []float32, scale float64) {
	var sum float32
	top := slices.Max(row)
	for i, x := range row {
		row[i] = float32(math.Exp(float64(x-top) * scale))
		sum += row[i]
	}
	for i := range row {
		row[i] /= sum
	}
}

// gelu takes erf from Abramowitz and Stegun's formula 7.1.28, which is good to
// 3e-7 and several times as fast as math.Erf.
func gelu(values []float32) {
	for i, x := range values {
		size := math.Float32frombits(math.Float32bits(x) &^ (1 << 31))
		z := size * (1 / math.Sqrt2)
		p := 1 + z*(0.0705230784+z*(0.0422820123+z*(0.0092705272+z*(0.0001520143+z*(0.0002765672+z*0.0000430638)))))
		p *= p
		p *= p
		p *= p
		values[i] = (x + size*(1-1/(p*p))) / 2
	}
}

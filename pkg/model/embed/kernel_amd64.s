#include "textflag.h"

// Adds eight products of one row of b with each of the rows of a in Y12 to Y14.
#define COLUMN(row, s0, s1, s2) \
	VMOVUPS     row, Y15     \
	VFMADD231PS Y12, Y15, s0 \
	VFMADD231PS Y13, Y15, s1 \
	VFMADD231PS Y14, Y15, s2

// Stores the totals of four sums at DI. low is the lower half of s0.
#define STORE(s0, s1, s2, s3, low) \
	VHADDPS      s1, s0, s0    \
	VHADDPS      s3, s2, s2    \
	VHADDPS      s2, s0, s0    \
	VEXTRACTF128 $1, s0, X12   \
	VADDPS       X12, low, low \
	VMOVUPS      low, (DI)     \
	LEAQ         (DI)(R8*4), DI

// func tileAVX2(out, a, b *float32, outStride, aStride, bStride, n int)
TEXT ·tileAVX2(SB), NOSPLIT, $0-56
	MOVQ out+0(FP), DI
	MOVQ a+8(FP), AX
	MOVQ b+16(FP), BX
	MOVQ outStride+24(FP), R8
	MOVQ aStride+32(FP), R9
	MOVQ bStride+40(FP), R10
	MOVQ n+48(FP), CX
	LEAQ (R10)(R10*2), R11
	VZEROALL

loop:
	VMOVUPS (AX), Y12
	VMOVUPS (AX)(R9*4), Y13
	VMOVUPS (AX)(R9*8), Y14
	COLUMN((BX), Y0, Y4, Y8)
	COLUMN((BX)(R10*4), Y1, Y5, Y9)
	COLUMN((BX)(R10*8), Y2, Y6, Y10)
	COLUMN((BX)(R11*4), Y3, Y7, Y11)
	ADDQ    $32, AX
	ADDQ    $32, BX
	SUBQ    $8, CX
	JG      loop

	STORE(Y0, Y1, Y2, Y3, X0)
	STORE(Y4, Y5, Y6, Y7, X4)
	STORE(Y8, Y9, Y10, Y11, X8)
	VZEROUPPER
	RET

// func dotAVX2(a *int16, b *byte, n int) int32
TEXT ·dotAVX2(SB), NOSPLIT, $0-28
	MOVQ  a+0(FP), AX
	MOVQ  b+8(FP), BX
	MOVQ  n+16(FP), CX
	VPXOR Y0, Y0, Y0

loop:
	VPMOVSXBW (BX), Y1
	VPMOVSXBW 16(BX), Y2
	VPMADDWD  (AX), Y1, Y1
	VPMADDWD  32(AX), Y2, Y2
	VPADDD    Y1, Y2, Y2
	VPADDD    Y2, Y0, Y0
	ADDQ      $64, AX
	ADDQ      $32, BX
	SUBQ      $32, CX
	JG        loop

	VEXTRACTI128 $1, Y0, X1
	VPADDD       X1, X0, X0
	VPHADDD      X0, X0, X0
	VPHADDD      X0, X0, X0
	VMOVD        X0, AX
	VZEROUPPER
	MOVL         AX, ret+24(FP)
	RET

#include "textflag.h"

// func PrefetchWrite(b []byte)
TEXT ·PrefetchWrite(SB), NOSPLIT, $0-24
	MOVQ b_base+0(FP), AX
	MOVQ b_len+8(FP), CX
	ADDQ AX, CX

line:
	BYTE $0x0f; BYTE $0x0d; BYTE $0x08 // PREFETCHW (AX), which the assembler lacks
	ADDQ $64, AX
	CMPQ AX, CX
	JB   line
	RET

// func Prefetch(b []byte)
TEXT ·Prefetch(SB), NOSPLIT, $0-24
	MOVQ b_base+0(FP), AX
	MOVQ b_len+8(FP), CX
	ADDQ AX, CX

line:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	CMPQ       AX, CX
	JB         line
	RET

// func PrefetchFirsts(pieces [][]byte)
TEXT ·PrefetchFirsts(SB), NOSPLIT, $0-24
	MOVQ pieces_base+0(FP), AX
	MOVQ pieces_len+8(FP), CX
	JMP  test

piece:
	MOVQ       (AX), DX
	PREFETCHT0 (DX)
	ADDQ       $24, AX

test:
	DECQ CX
	JGE  piece
	RET

// func Pause()
TEXT ·Pause(SB), NOSPLIT, $0-0
	PAUSE
	RET

// func streamLines(dst, src *byte, lines, step int)
TEXT ·streamLines(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ lines+16(FP), CX
	MOVQ step+24(FP), DX

line:
	MOVOU  (SI), X0
	MOVOU  16(SI), X1
	MOVOU  32(SI), X2
	MOVOU  48(SI), X3
	MOVNTO X0, (DI)
	MOVNTO X1, 16(DI)
	MOVNTO X2, 32(DI)
	MOVNTO X3, 48(DI)
	ADDQ   DX, SI
	ADDQ   DX, DI
	DECQ   CX
	JNZ    line
	SFENCE
	RET

// func Delay(cycles int) uint32
TEXT ·Delay(SB), NOSPLIT, $0-12
	MOVQ cycles+0(FP), CX
	MOVQ CX, AX

again:
	IMULQ AX, AX // three cycles each
	IMULQ AX, AX
	SUBQ  $6, CX
	JG    again
	SHRL  $16, AX // a zeroing that the processor does not see through
	SHRL  $16, AX
	MOVL  AX, ret+8(FP)
	RET

#define COPY_LINE(from, to) \
	MOVOU (from)(CX*1), X0   \
	MOVOU 16(from)(CX*1), X1 \
	MOVOU 32(from)(CX*1), X2 \
	MOVOU 48(from)(CX*1), X3 \
	MOVOU X0, (to)(CX*1)     \
	MOVOU X1, 16(to)(CX*1)   \
	MOVOU X2, 32(to)(CX*1)   \
	MOVOU X3, 48(to)(CX*1)

// func copyLines(dst, src *[4][]byte, n int)
TEXT ·copyLines(SB), NOSPLIT, $0-24
	MOVQ dst+0(FP), AX
	MOVQ (AX), R8
	MOVQ 24(AX), R9
	MOVQ 48(AX), R10
	MOVQ 72(AX), R11
	MOVQ src+8(FP), AX
	MOVQ (AX), BX
	MOVQ 24(AX), DX
	MOVQ 48(AX), SI
	MOVQ 72(AX), DI
	MOVQ n+16(FP), AX
	XORL CX, CX

line:
	COPY_LINE(BX, R8)
	COPY_LINE(DX, R9)
	COPY_LINE(SI, R10)
	COPY_LINE(DI, R11)
	ADDQ $64, CX
	CMPQ CX, AX
	JL   line
	RET

#include "textflag.h"

// func rawCall(call uintptr, fd int, p *byte, n, flags uintptr, name *byte, nameLen uintptr) int
TEXT ·rawCall(SB), NOSPLIT, $0-64
	MOVQ call+0(FP), AX
	MOVQ fd+8(FP), DI
	MOVQ p+16(FP), SI
	MOVQ n+24(FP), DX
	MOVQ flags+32(FP), R10
	MOVQ name+40(FP), R8
	MOVQ nameLen+48(FP), R9
	SYSCALL
	MOVQ AX, ret+56(FP)
	RET

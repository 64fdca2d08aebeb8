#include "textflag.h"

// func bufferCall(call uintptr, fd int, b []byte, flags uintptr) int
TEXT ·bufferCall(SB), NOSPLIT, $0-56
	MOVQ call+0(FP), AX
	MOVQ fd+8(FP), DI
	MOVQ b_base+16(FP), SI
	MOVQ b_len+24(FP), DX
	MOVQ flags+40(FP), R10
	XORL R8, R8
	XORL R9, R9
	SYSCALL
	MOVQ AX, ret+48(FP)
	RET

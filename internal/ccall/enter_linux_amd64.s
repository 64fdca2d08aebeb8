//go:build !portable

#include "go_asm.h"
#include "textflag.h"

GLOBL ·enter(SB), NOPTR|RODATA, $8
DATA ·enter(SB)/8, $enter<>(SB)

TEXT enter<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ Frame_function(DI), R11
	MOVQ Frame_args+40(DI), R9
	MOVQ Frame_args+32(DI), R8
	MOVQ Frame_args+24(DI), CX
	MOVQ Frame_args+16(DI), DX
	MOVQ Frame_args+8(DI), SI
	MOVQ Frame_args(DI), DI
	JMP  R11

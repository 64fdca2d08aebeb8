//go:build !portable

#include "go_asm.h"
#include "textflag.h"

GLOBL ·enter(SB), NOPTR|RODATA, $8
DATA ·enter(SB)/8, $enter<>(SB)

// A library with branch protection lets only R16 and R17 jump to its functions.
TEXT enter<>(SB), NOSPLIT|NOFRAME, $0
	MOVD Frame_function(R0), R16
	LDP  Frame_args+32(R0), (R4, R5)
	LDP  Frame_args+16(R0), (R2, R3)
	MOVD Frame_args+8(R0), R1
	MOVD Frame_args(R0), R0
	JMP  (R16)

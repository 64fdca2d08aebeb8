#include "textflag.h"

// func Swap128(p *[2]atomic.Uint64, old0, old1, new0, new1 uint64) bool
TEXT ·Swap128(SB), NOSPLIT, $0-41
	MOVD p+0(FP), R0
	MOVD old0+8(FP), R1
	MOVD old1+16(FP), R2
	MOVD new0+24(FP), R3
	MOVD new1+32(FP), R4

again:
	LDAXP (R0), (R5, R6)
	CMP   R1, R5
	BNE   done
	CMP   R2, R6
	BNE   done
	STLXP (R3, R4), (R0), R7
	CBNZ  R7, again

done:
	CSET EQ, R0
	MOVB R0, ret+40(FP)
	RET

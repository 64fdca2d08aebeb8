//go:build !portable

#include "textflag.h"

// BEGIN and END enclose the instructions that combine Y2 into Y0 and Y3 into Y1.
#define BEGIN \
	MOVQ    dst+0(FP), DI     \
	MOVQ    a+8(FP), SI       \
	MOVQ    b+16(FP), DX      \
	MOVQ    n+24(FP), CX      \
	XORL    AX, AX            \
	PCALIGN $32               \
loop:                         \
	VMOVDQU (SI)(AX*1), Y0    \
	VMOVDQU 32(SI)(AX*1), Y1  \
	VMOVDQU (DX)(AX*1), Y2    \
	VMOVDQU 32(DX)(AX*1), Y3

#define END \
	VMOVDQU Y0, (DI)(AX*1)    \
	VMOVDQU Y1, 32(DI)(AX*1)  \
	ADDQ    $64, AX           \
	CMPQ    AX, CX            \
	JB      loop              \
	VZEROUPPER                \
	RET

#define PLAIN(OP) BEGIN; OP Y2, Y0, Y0; OP Y3, Y1, Y1; END

// Of two zeros, or with a NaN, the processor's minimum is always the same operand.
// Taking it both ways round and joining the bits gives Go's: -0, and a NaN.
#define LESSER(MIN, b, a) MIN b, a, Y4; MIN a, b, a; VPOR Y4, a, a

// The maximum is the negated minimum of the negations. Y5 holds sign bits.
#define GREATER(MIN, b, a) VPXOR Y5, a, a; VPXOR Y5, b, b; LESSER(MIN, b, a); VPXOR Y5, a, a

TEXT ·add8(SB), NOSPLIT, $0-32
	PLAIN(VPADDB)

TEXT ·add16(SB), NOSPLIT, $0-32
	PLAIN(VPADDW)

TEXT ·add32(SB), NOSPLIT, $0-32
	PLAIN(VPADDD)

TEXT ·add64(SB), NOSPLIT, $0-32
	PLAIN(VPADDQ)

TEXT ·addF32(SB), NOSPLIT, $0-32
	PLAIN(VADDPS)

TEXT ·addF64(SB), NOSPLIT, $0-32
	PLAIN(VADDPD)

TEXT ·mulF32(SB), NOSPLIT, $0-32
	PLAIN(VMULPS)

TEXT ·mulF64(SB), NOSPLIT, $0-32
	PLAIN(VMULPD)

TEXT ·minI32(SB), NOSPLIT, $0-32
	PLAIN(VPMINSD)

TEXT ·minU32(SB), NOSPLIT, $0-32
	PLAIN(VPMINUD)

TEXT ·minU8(SB), NOSPLIT, $0-32
	PLAIN(VPMINUB)

TEXT ·minF32(SB), NOSPLIT, $0-32
	BEGIN
	LESSER(VMINPS, Y2, Y0)
	LESSER(VMINPS, Y3, Y1)
	END

TEXT ·minF64(SB), NOSPLIT, $0-32
	BEGIN
	LESSER(VMINPD, Y2, Y0)
	LESSER(VMINPD, Y3, Y1)
	END

TEXT ·maxI32(SB), NOSPLIT, $0-32
	PLAIN(VPMAXSD)

TEXT ·maxU32(SB), NOSPLIT, $0-32
	PLAIN(VPMAXUD)

TEXT ·maxU8(SB), NOSPLIT, $0-32
	PLAIN(VPMAXUB)

TEXT ·maxF32(SB), NOSPLIT, $0-32
	VPCMPEQD Y5, Y5, Y5
	VPSLLD   $31, Y5, Y5
	BEGIN
	GREATER(VMINPS, Y2, Y0)
	GREATER(VMINPS, Y3, Y1)
	END

TEXT ·maxF64(SB), NOSPLIT, $0-32
	VPCMPEQD Y5, Y5, Y5
	VPSLLQ   $63, Y5, Y5
	BEGIN
	GREATER(VMINPD, Y2, Y0)
	GREATER(VMINPD, Y3, Y1)
	END

TEXT ·and(SB), NOSPLIT, $0-32
	PLAIN(VPAND)

TEXT ·or(SB), NOSPLIT, $0-32
	PLAIN(VPOR)

TEXT ·xor(SB), NOSPLIT, $0-32
	PLAIN(VPXOR)

TEXT ·hasAVX2(SB), NOSPLIT, $0-1
	MOVB $0, ret+0(FP)
	XORL AX, AX
	CPUID
	CMPL AX, $7 // the highest leaf
	JB   done
	MOVL $1, AX
	CPUID
	BTL  $27, CX // OSXSAVE
	JCC  done
	XORL CX, CX
	XGETBV
	ANDL $6, AX // the system saves the X and Y registers
	CMPL AX, $6
	JNE  done
	MOVL $7, AX
	XORL CX, CX
	CPUID
	BTL  $5, BX
	SETCS ret+0(FP)

done:
	RET

#include "textflag.h"

// Valgrind's client request, as in isotrace's request_sequence.h: it does nothing on a real CPU.
// AX points to six words, and DX may get an answer.
TEXT ·request(SB), NOSPLIT, $48-32
	MOVQ code+0(FP), AX
	MOVQ AX, 0(SP)
	MOVQ start+8(FP), AX
	MOVQ AX, 8(SP)
	MOVQ size+16(FP), AX
	MOVQ AX, 16(SP)
	MOVQ name+24(FP), AX
	MOVQ AX, 24(SP)
	MOVQ $0, 32(SP)
	MOVQ $0, 40(SP)
	MOVQ SP, AX
	XORL DX, DX
	ROLQ $3, DI
	ROLQ $13, DI
	ROLQ $61, DI
	ROLQ $51, DI
	XCHGQ BX, BX
	RET

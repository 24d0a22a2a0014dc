/* The passes of fma_avx2.c. */
#include "../platform.h"

#if MODEXP_X86_64

#define DIGIT_LANES      4
#define DIGIT_NAME(part) modexp_avx2_##part
#define V(number)      %ymm##number
#include "fma_passes.h"

#endif

#ifdef __ELF__
    .section .note.GNU-stack, "", %progbits
#endif

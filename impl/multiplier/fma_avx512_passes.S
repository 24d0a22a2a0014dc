/* The passes of fma_avx512.c. */
#include "../platform.h"

#if MODEXP_X86_64

#define DIGIT_LANES      8
#define DIGIT_NAME(part) modexp_avx512_fma_##part
#define V(number)      %zmm##number
#include "fma_passes.h"

#endif

#ifdef __ELF__
    .section .note.GNU-stack, "", %progbits
#endif

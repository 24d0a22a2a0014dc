/* The multiplier of fma.h in the eight lanes of AVX-512. */
#include "../platform.h"
#include "multiplier.h"

#if MODEXP_X86_64

#define DIGIT_LANES      8
#define DIGIT_TARGET     USES_AVX512
#define DIGIT_NAME(part) modexp_avx512_fma_##part
#include "fma_product.h"

#include "../form/digits.h"

DIGITS_MULTIPLIER(avx512_fma);

#endif

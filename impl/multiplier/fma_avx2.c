/* The multiplier of fma.h in the four lanes of AVX2. */
#include "../platform.h"
#include "multiplier.h"

#if MODEXP_X86_64

#define DIGIT_LANES      4
#define DIGIT_TARGET     USES_FMA
#define DIGIT_NAME(part) modexp_avx2_##part
#include "fma_product.h"

#include "../form/digits.h"

DIGITS_MULTIPLIER(avx2);

#endif

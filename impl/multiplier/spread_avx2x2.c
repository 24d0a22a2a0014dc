/* The multiplier of spread_avx2.h for two lanes. */
#include "../platform.h"
#include "multiplier.h"

#if MODEXP_X86_64

#define DIGIT_LANES      2
#define DIGIT_NAME(part) modexp_spread_avx2x2_##part
#include "spread_avx2.h"

#include "../form/digits.h"

DIGITS_MULTIPLIER(spread_avx2x2);

#endif

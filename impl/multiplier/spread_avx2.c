/* The multiplier of spread_avx2.h for one lane. */
#include "../platform.h"
#include "multiplier.h"

#if MODEXP_X86_64

#define DIGIT_LANES      1
#define DIGIT_NAME(part) modexp_spread_avx2_##part
#include "spread_avx2.h"

#include "../form/digits.h"

DIGITS_MULTIPLIER(spread_avx2);

#endif

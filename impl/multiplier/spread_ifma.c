/* The multiplier of spread_ifma.h for one lane. */
#include "../platform.h"
#include "multiplier.h"

#if MODEXP_X86_64

#define DIGIT_LANES      1
#define DIGIT_NAME(part) modexp_spread_ifma_##part
#include "spread_ifma.h"

#include "../form/digits.h"

DIGITS_MULTIPLIER(spread_ifma);

#endif

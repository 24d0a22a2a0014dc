/* The multiplier of spread_ifma.h for two lanes. */
#include "../platform.h"
#include "multiplier.h"

#if MODEXP_X86_64

#define DIGIT_LANES      2
#define DIGIT_NAME(part) modexp_spread_ifmax2_##part
#include "spread_ifma.h"

#include "../form/digits.h"

DIGITS_MULTIPLIER(spread_ifmax2);

#endif

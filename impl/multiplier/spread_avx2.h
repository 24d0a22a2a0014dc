/* What spread.h needs for the digits of fma.h in AVX2. The sums are those of fma_passes.h, which
 * explains them. They can take eight products here, since no digit is doubled. */
#ifndef MODEXP_SPREAD_AVX2_H
#define MODEXP_SPREAD_AVX2_H

#define DIGIT_TARGET USES_FMA
#include "fma.h"

#define SPREAD      (4 / DIGIT_LANES)
#define NO_HIGH     0x4188000000000000ULL
#define BOTH_BIASES 0x418800000000000c
#define ROUNDING    0 /* EMPTY_COLUMN rounds */

typedef limb vector __attribute__((vector_size(32), may_alias));
typedef double doubles __attribute__((vector_size(32)));

struct sums {
    vector low, high;
};

/* In assembly, since a compiler need not fuse. */
ALWAYS_INLINE DIGIT_TARGET vector plus_product(vector sum, vector x, vector y)
{
    __asm__("vfmadd231pd %2, %1, %0" : "+x"(sum) : "x"(x), "x"(y));
    return sum;
}

ALWAYS_INLINE DIGIT_TARGET vector minus_product(vector sum, vector x, vector y)
{
    __asm__("vfnmadd231pd %2, %1, %0" : "+x"(sum) : "x"(x), "x"(y));
    return sum;
}

ALWAYS_INLINE DIGIT_TARGET vector difference(vector a, vector b)
{
    __asm__("vsubpd %2, %1, %0" : "=x"(a) : "x"(a), "x"(b));
    return a;
}

ALWAYS_INLINE DIGIT_TARGET struct sums first_product(vector x, vector y)
{
    const vector high = plus_product((vector){0} + NO_HIGH, x, y);
    return (struct sums){minus_product(difference(high, (vector){0} + BOTH_BIASES), x, y), high};
}

ALWAYS_INLINE DIGIT_TARGET struct sums add_product(struct sums sums, vector x, vector y)
{
    const vector high = plus_product(sums.high, x, y);
    return (struct sums){difference(sums.low, plus_product(difference(sums.high, high), x, y)),
                         high};
}

#define SHUFFLE(instruction, result, first, second, choice)                                        \
    __asm__(instruction " %3, %2, %1, %0" : "=x"(result) : "x"(first), "x"(second), "i"(choice))

/* The upper half of `below` and the lower half of `own`. */
ALWAYS_INLINE DIGIT_TARGET vector straddle(vector below, vector own)
{
    SHUFFLE("vperm2i128", own, below, own, 0x21);
    return own;
}

ALWAYS_INLINE DIGIT_TARGET vector move_up(vector below, vector own)
{
    vector moved = straddle(below, own);
    if (DIGIT_LANES == 1)
        SHUFFLE("vpalignr", moved, own, moved, 8);
    return moved;
}

ALWAYS_INLINE DIGIT_TARGET void find_windows(vector windows[SPREAD], vector below, vector own)
{
    windows[0] = own;
    windows[1] = move_up(below, own);
#if DIGIT_LANES == 1
    windows[2] = straddle(below, own);
    SHUFFLE("vpalignr", below, windows[2], below, 8);
    windows[3] = below;
#endif
}

ALWAYS_INLINE DIGIT_TARGET vector broadcast(const column *digits)
{
#if DIGIT_LANES == 1
    return (vector){0} + *digits;
#else
    vector copies;
    __asm__("vbroadcasti128 %1, %0" : "=x"(copies) : "m"(*digits));
    return copies;
#endif
}

ALWAYS_INLINE DIGIT_TARGET void interleave(vector halves[2], vector even, vector odd)
{
    vector first = even, second = odd;
    if (DIGIT_LANES == 1) {
        SHUFFLE("vshufpd", first, even, odd, 0);
        SHUFFLE("vshufpd", second, even, odd, 15);
    }
    SHUFFLE("vperm2i128", even, first, second, 0x20);
    SHUFFLE("vperm2i128", odd, first, second, 0x31);
    halves[0] = even;
    halves[1] = odd;
}

/* Each digit takes the carry of one column only, so none waits for another. */
ALWAYS_INLINE DIGIT_TARGET void take_digits(vector *out, vector *columns, size_t count,
                                            vector below)
{
    for (size_t i = 0; i < count; i++) {
        const vector sum = columns[i];
        const vector value = (sum & DIGIT_MASK) + (move_up(below, sum) >> DIGIT_BITS);
        out[i] = (vector)((doubles)(value + (DIGIT_ANCHOR_BITS - HALF_DIGIT - CARRY_EXCESS)) -
                          DIGIT_ANCHOR);
        columns[i] = (vector){0} + EMPTY_COLUMN;
        below = sum;
    }
}

#include "spread.h"

#endif

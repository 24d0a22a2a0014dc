/* Montgomery's product of the digits of fma.h in lanes, scanned in blocks. */
#ifndef MODEXP_FMA_PRODUCT_H
#define MODEXP_FMA_PRODUCT_H

#include "fma.h"

#define FMA_BLOCK   7 /* digits. A length is whole blocks, or a short one more. */
#define SHORT_BLOCK 4

/* Each adds a block of x, times a block and `more` digits of y, to the columns.
 *
 *     product  all of that
 *     square   x is twice y's first block: that block's square, and x times the rest
 *     lower    only as many columns as y has digits
 *     upper    without the columns below the last digit of x, but with an estimate of what they
 *              carry; reads y[-1] */
typedef void pass_fn(column *columns, const digit *x, const digit *y, size_t more);
pass_fn DIGIT_NAME(product_pass7), DIGIT_NAME(square_pass7), DIGIT_NAME(lower_pass7),
    DIGIT_NAME(upper_pass7);
pass_fn DIGIT_NAME(product_pass4), DIGIT_NAME(square_pass4), DIGIT_NAME(lower_pass4),
    DIGIT_NAME(upper_pass4);

/* Each digit takes the carry of one column only, so none waits for another. */
ALWAYS_INLINE DIGIT_TARGET void take_digits(digit *out, column *columns, size_t count, column below)
{
#pragma GCC unroll 7
    for (size_t i = 0; i < count; i++) {
        const column sum = columns[i];
        const column value = (sum & DIGIT_MASK) + (below >> DIGIT_BITS);
        out[i] = as_digit(value - (HALF_DIGIT + CARRY_EXCESS));
        columns[i] = (column){0} + EMPTY_COLUMN;
        below = sum;
    }
}

ALWAYS_INLINE void add_product(column *columns, const digit *a, const digit *b, size_t count)
{
    size_t at = 0;
    for (; at + FMA_BLOCK <= count; at += FMA_BLOCK)
        DIGIT_NAME(product_pass7)(columns + at, a + at, b, count - FMA_BLOCK);
    if (at < count)
        DIGIT_NAME(product_pass4)(columns + at, a + at, b, count - SHORT_BLOCK);
}

ALWAYS_INLINE DIGIT_TARGET void add_square(column *columns, const digit *a, digit *doubled,
                                           size_t count)
{
#pragma GCC unroll 7
    for (size_t i = 0; i < count; i++)
        doubled[i] = a[i] + a[i];
    size_t at = 0;
    for (; at + FMA_BLOCK <= count; at += FMA_BLOCK)
        DIGIT_NAME(square_pass7)(columns + 2 * at, doubled + at, a + at, count - at - FMA_BLOCK);
    if (at < count)
        DIGIT_NAME(square_pass4)(columns + 2 * at, doubled + at, a + at, 0);
}

/* Modulo 2^(49 count). */
ALWAYS_INLINE void add_lower_product(column *columns, const digit *a, const digit *b, size_t count)
{
    size_t at = 0;
    for (; at + FMA_BLOCK <= count; at += FMA_BLOCK)
        DIGIT_NAME(lower_pass7)(columns + at, a + at, b, count - at - FMA_BLOCK);
    if (at < count)
        DIGIT_NAME(lower_pass4)(columns + at, a + at, b, 0);
}

/* Touches the columns from count - 1 up. */
ALWAYS_INLINE void add_upper_product(column *columns, const digit *a, const digit *b, size_t count)
{
    size_t at = 0;
    for (; at + FMA_BLOCK <= count; at += FMA_BLOCK)
        DIGIT_NAME(upper_pass7)(columns + count - FMA_BLOCK, a + at, b + count - at - FMA_BLOCK,
                                at);
    if (at < count)
        DIGIT_NAME(upper_pass4)(columns + at, a + at, b, at);
}

/* out = the product in the columns, divided by F. */
DIGIT_TARGET static void reduce(digit *out, const struct modexp_ring *ring)
{
    const size_t count = ring->words;
    const column empty = (column){0} + EMPTY_COLUMN;
    column *product = ring_constant(ring, RING_COLUMNS), *quotient = product + 2 * count;
    digit *factor = (digit *)ring->scratch;

    /* Taking the lower half empties it, but its top column is needed again. */
    const column lower_top = product[count - 1];
    take_digits(factor, product, count, empty);
    add_lower_product(quotient, factor, ring_constant(ring, RING_INVERSE), count);
    take_digits(factor, quotient, count, empty);
    product[count - 1] = lower_top;
    add_upper_product(product, factor, ring_constant(ring, RING_MODULUS), count);

    /* The lower half is now a multiple of F. Its top column lacks less than 2^10 of what comes from
     * below, so rounding that column gives exactly what the half carries out. */
    take_digits(out, product + count, count, product[count - 1]);
    product[count - 1] = empty;
}

NEVER_INLINE DIGIT_TARGET static void DIGIT_NAME(multiply)(limb *out, const limb *a, const limb *b,
                                                           const struct modexp_ring *ring)
{
    add_product(ring_constant(ring, RING_COLUMNS), (const digit *)a, (const digit *)b, ring->words);
    reduce((digit *)out, ring);
}

NEVER_INLINE DIGIT_TARGET static void DIGIT_NAME(square)(limb *out, const limb *a,
                                                         const struct modexp_ring *ring)
{
    add_square(ring_constant(ring, RING_COLUMNS), (const digit *)a, (digit *)ring->scratch,
               ring->words);
    reduce((digit *)out, ring);
}

#define LOWER_PRODUCT_STEP FMA_BLOCK
#define RESIDUE_WORDS      count_digits

DIGIT_TARGET static void lower_product(digit *out, const digit *a, const digit *b, size_t count,
                                       const struct modexp_ring *ring)
{
    column *columns = ring_constant(ring, RING_COLUMNS);
    add_lower_product(columns, a, b, count);
    take_digits(out, columns, count, (column){0} + EMPTY_COLUMN);
}

#endif

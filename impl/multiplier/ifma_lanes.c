/* Block Product Scanning (Buhrow et al.) on the digits of ifma.h, in eight lanes.
 *
 * The product is scanned in columns of blocks. All pairs of blocks in one such column add to the
 * same registers, and its five finished sums are then stored. */
#include "../platform.h"
#include "multiplier.h"

#if MODEXP_X86_64

#define DIGIT_LANES      8
#define DIGIT_NAME(part) modexp_ifma_##part
#include "ifma.h"

#define BLOCK 5 /* digits */
#define SPAN  (2 * BLOCK - 1)

/* high[i] belongs to column i + 1. Apart, neither sum's additions have to wait for each other. */
struct sums {
    vector low[SPAN], high[SPAN];
};

/* Which products of two blocks count, by the places i and j of their digits. */
enum shape {
    WHOLE,
    LOWER,          /* those that reach the first BLOCK columns */
    UPPER,          /* those that reach the last of those columns, or a later one */
    ABOVE_DIAGONAL, /* i < j */
};

ALWAYS_INLINE DIGIT_TARGET void add_blocks(struct sums *sums, const vector *x, const vector *y,
                                           enum shape shape)
{
    UNROLLED
    for (unsigned i = 0; i < BLOCK; i++) {
        UNROLLED
        for (unsigned j = shape == ABOVE_DIAGONAL ? i + 1 : 0; j < BLOCK; j++) {
            const unsigned at = i + j, first = shape == UPPER ? BLOCK - 1 : 0;
            const unsigned last = shape == LOWER ? BLOCK - 1 : SPAN;
            if (first <= at && at <= last)
                sums->low[at] = add_low_half(sums->low[at], x[i], y[j]);
            if (first <= at + 1 && at + 1 <= last)
                sums->high[at] = add_high_half(sums->high[at], x[i], y[j]);
        }
    }
}

/* Gives the finished sums, and moves the others down by a block. */
ALWAYS_INLINE DIGIT_TARGET void finish_block(vector finished[BLOCK], struct sums *sums)
{
    vector columns[SPAN + 1] = {0};
    UNROLLED
    for (unsigned i = 0; i < SPAN; i++) {
        columns[i] += sums->low[i];
        columns[i + 1] = sums->high[i];
    }
    *sums = (struct sums){0};
    UNROLLED
    for (unsigned i = 0; i < BLOCK; i++) {
        finished[i] = columns[i];
        sums->low[i] = columns[i + BLOCK];
    }
}

/* Returns the carry. */
ALWAYS_INLINE DIGIT_TARGET vector store_digits(vector *out, const vector sums[BLOCK], vector carry)
{
    UNROLLED
    for (unsigned i = 0; i < BLOCK; i++) {
        carry += sums[i];
        out[i] = carry & DIGIT_MASK;
        carry >>= DIGIT_BITS;
    }
    return carry;
}

/* The pairs of blocks from x[first] to before x[end] that meet at this digit. */
ALWAYS_INLINE DIGIT_TARGET void add_column(struct sums *sums, const vector *x, const vector *y,
                                           size_t at, size_t first, size_t end)
{
    for (size_t i = first; i < end; i += BLOCK)
        add_blocks(sums, x + i, y + at - i, WHOLE);
}

static size_t first_factor(size_t at, size_t count)
{
    return at < count ? 0 : at - count + BLOCK;
}

DIGIT_TARGET static void scan_product(vector *out, const vector *x, const vector *y, size_t count)
{
    struct sums sums = {0};
    vector finished[BLOCK], carry = {0};
    for (size_t at = 0; at < 2 * count; at += BLOCK) {
        add_column(&sums, x, y, at, first_factor(at, count), at < count ? at + BLOCK : count);
        finish_block(finished, &sums);
        carry = store_digits(out + at, finished, carry);
    }
}

/* The digits' own squares fill the columns in pairs: `odd` says that a block begins inside one. */
ALWAYS_INLINE DIGIT_TARGET void double_and_add_squares(vector sums[BLOCK], const vector *x,
                                                       unsigned odd)
{
    UNROLLED
    for (unsigned i = 0; i < BLOCK; i++) {
        const vector own = x[(i + odd) / 2], twice = sums[i] + sums[i];
        if ((i + odd) % 2)
            sums[i] = add_high_half(twice, own, own);
        else
            sums[i] = add_low_half(twice, own, own);
    }
}

DIGIT_TARGET static void scan_square(vector *out, const vector *x, size_t count)
{
    struct sums sums = {0};
    vector finished[BLOCK], carry = {0};
    for (size_t middle = 0; middle < count; middle += BLOCK) {
        UNROLLED
        for (unsigned odd = 0; odd < 2; odd++) {
            const size_t at = 2 * middle + odd * BLOCK;
            add_column(&sums, x, x, at, first_factor(at, count), middle + odd * BLOCK);
            if (!odd)
                add_blocks(&sums, x + middle, x + middle, ABOVE_DIAGONAL);
            finish_block(finished, &sums);
            double_and_add_squares(finished, x + at / 2, odd);
            carry = store_digits(out + at, finished, carry);
        }
    }
}

/* out = x y modulo 2^(52 count). It is neither of them. */
DIGIT_TARGET static void scan_lower_product(vector *out, const vector *x, const vector *y,
                                            size_t count)
{
    struct sums sums = {0};
    vector finished[BLOCK], carry = {0};
    for (size_t at = 0; at < count - BLOCK; at += BLOCK) {
        add_column(&sums, x, y, at, 0, at + BLOCK);
        finish_block(finished, &sums);
        carry = store_digits(out + at, finished, carry);
    }
    for (size_t i = 0; i < count; i += BLOCK)
        add_blocks(&sums, x + i, y + count - BLOCK - i, LOWER);
    finish_block(finished, &sums);
    store_digits(out + count - BLOCK, finished, carry);
}

/* out = (product + x y) / F, where that is whole. */
DIGIT_TARGET static void scan_upper_product(vector *out, const vector *product, const vector *x,
                                            const vector *y, size_t count)
{
    struct sums sums = {0};
    vector finished[BLOCK];
    for (size_t i = 0; i < count; i += BLOCK)
        add_blocks(&sums, x + i, y + count - BLOCK - i, UPPER);
    /* Of the blocks one column lower, only the top digits reach so far. */
    for (size_t i = BLOCK - 1; i < count - 1; i += BLOCK)
        sums.high[BLOCK - 2] = add_high_half(sums.high[BLOCK - 2], x[i], y[count - 2 - i]);
    finish_block(finished, &sums);
    vector carry = (finished[BLOCK - 1] + product[count - 1] + ROUNDING) >> DIGIT_BITS;
    for (size_t at = count; at < 2 * count; at += BLOCK) {
        add_column(&sums, x, y, at, first_factor(at, count), count);
        finish_block(finished, &sums);
        UNROLLED
        for (unsigned i = 0; i < BLOCK; i++)
            finished[i] += product[at + i];
        carry = store_digits(out + at - count, finished, carry);
    }
}

/* This multiplier stores digits in the columns, and needs none to be empty. */
ALWAYS_INLINE void reduce(vector *out, const struct modexp_ring *ring)
{
    const vector *product = ring_constant(ring, RING_COLUMNS);
    vector *quotient = (vector *)ring->scratch;
    scan_lower_product(quotient, product, ring_constant(ring, RING_INVERSE), ring->words);
    scan_upper_product(out, product, quotient, ring_constant(ring, RING_MODULUS), ring->words);
}

NEVER_INLINE static void modexp_ifma_multiply(limb *out, const limb *a, const limb *b,
                                              const struct modexp_ring *ring)
{
    scan_product(ring_constant(ring, RING_COLUMNS), (const vector *)a, (const vector *)b,
                 ring->words);
    reduce((vector *)out, ring);
}

NEVER_INLINE static void modexp_ifma_square(limb *out, const limb *a,
                                            const struct modexp_ring *ring)
{
    scan_square(ring_constant(ring, RING_COLUMNS), (const vector *)a, ring->words);
    reduce((vector *)out, ring);
}

#define LOWER_PRODUCT_STEP BLOCK
#define RESIDUE_WORDS      count_digits

static void lower_product(digit *out, const digit *a, const digit *b, size_t count,
                          const struct modexp_ring *ring)
{
    scan_lower_product((vector *)ring->scratch, a, b, count);
    memcpy(out, ring->scratch, count * sizeof *out);
}

#include "../form/digits.h"

DIGITS_MULTIPLIER(ifma);

#endif

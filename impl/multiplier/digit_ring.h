/* What the multipliers on digits keep in a ring's constants, each as long as a residue.
 *
 * A residue is `words` digits of DIGIT_BITS bits, in a word each, and F = 2^(DIGIT_BITS words) is
 * at least 32 R. Each multiplier reduces by two half products, T = a b, Q = -T / N mod F and
 * (T + Q N) / F, and not by one row for each digit of Q. That costs no more, no digit waits for the
 * one before it, and F is so large that nothing is subtracted at the end. */
#ifndef MODEXP_DIGIT_RING_H
#define MODEXP_DIGIT_RING_H

#include "../silent.h"
#include "multiplier.h"

#define DIGIT_MASK (((limb)1 << DIGIT_BITS) - 1)

/* The modulus has a zero digit below it. The columns, of a product and then of its quotient, hold
 * EMPTY_COLUMN whenever no function is at work on them. */
enum ring_constant {
    RING_INVERSE,
    RING_F_SQUARED,
    RING_R_TIMES_F,
    RING_ZERO,
    RING_MODULUS,
    RING_COLUMNS,
    RING_CONSTANTS = RING_COLUMNS + 3,
};

static inline void *ring_constant(const struct modexp_ring *ring, enum ring_constant which)
{
    return ring->constants + which * ring->words * DIGIT_LANES;
}

#endif

/* Signed digits in doubles, for the multipliers that compute by fused multiply-add.
 *
 * A digit is an integer of size at most 2^48 + 2^9, worth 2^49 times the one below it, and stored
 * times 2^-38. So every double here is 0 or at least 2^-76 in size: none is ever subnormal.
 * A residue is any number between -2 R and 2 R. The product of a and b is congruent to a b / F, and
 * at most |a b| / F + 0.51 N in size.
 *
 * Everything is silent in the digits, and needs rounding to nearest. Lengths are public.
 *
 * The file that includes this one defines DIGIT_LANES, DIGIT_TARGET (the attribute of a function)
 * and DIGIT_NAME(part), which makes the names of its functions. */
#ifndef MODEXP_FMA_H
#define MODEXP_FMA_H

#define DIGIT_BITS        49
#define DIGITS_ARE_SIGNED true
#define HALF_DIGIT        ((limb)1 << (DIGIT_BITS - 1))
#include "digit_ring.h"

/* One digit, or one sum of products, of every lane. */
#if DIGIT_LANES == 1
typedef double digit __attribute__((may_alias));
typedef limb column;
#else
typedef double digit __attribute__((vector_size(DIGIT_LANES * sizeof(double)), may_alias));
typedef limb column __attribute__((vector_size(DIGIT_LANES * sizeof(limb)), may_alias));
#endif

/* A column is a signed sum below 2^58 in size. It starts from this, which centres the digit that is
 * cut from it, and makes its carry CARRY_EXCESS too large, so that an unsigned shift finds it. */
#define CARRY_EXCESS ((limb)1 << 13)
#define EMPTY_COLUMN (HALF_DIGIT + (CARRY_EXCESS << DIGIT_BITS))

/* A double whose last place is a digit's unit: adding to its bits adds to its value. */
#define DIGIT_ANCHOR      0x1.8p14
#define DIGIT_ANCHOR_BITS 0x40d8000000000000

union digit_bits {
    digit value;
    column bits;
};

ALWAYS_INLINE DIGIT_TARGET column as_integer(digit value)
{
    return (union digit_bits){.value = value + DIGIT_ANCHOR}.bits - DIGIT_ANCHOR_BITS;
}

ALWAYS_INLINE DIGIT_TARGET digit as_digit(column value)
{
    return (union digit_bits){.bits = value + DIGIT_ANCHOR_BITS}.value - DIGIT_ANCHOR;
}

/* 21 digits for 1024 bits, and 11 for the 512 that may be left: at least 5 bits to spare. */
static size_t count_digits(size_t limbs)
{
    return (21 * limbs / BLOCK_LIMBS + 1) / 2;
}

#endif

/* Arithmetic on words of which some bits are secret.
 *
 * A result bit is left public only if it is the same for every setting of the secret input bits.
 * `width` is the operation's size in bits; inputs have no bits above it. */
#ifndef ISOTRACE_BITS_H
#define ISOTRACE_BITS_H

#include "rule.h"
#include "traces/reader.h"

#include <string.h>

typedef unsigned __int128 wide;

struct bits {
    uint64_t value, taint;
};

/* For every secret the value is low + factor * s, for an s from 0 up that `unknown` names, and is
 * at most `high`. A public value has low == high. */
struct range {
    uint64_t low, high;
    uint64_t unknown, factor;
};

static inline uint64_t load_word(const void *from)
{
    uint64_t word;
    memcpy(&word, from, sizeof word);
    return word;
}

static inline uint64_t size_mask(unsigned size)
{
    return ~0ULL >> (64 - 8 * size);
}

static inline void merge_word(void *into, uint64_t word, uint64_t mask)
{
    word = (load_word(into) & ~mask) | (word & mask);
    memcpy(into, &word, sizeof word);
}

static inline uint64_t least(struct bits x)
{
    return x.value & ~x.taint;
}

static inline uint64_t greatest(struct bits x)
{
    return x.value | x.taint;
}

static inline struct range bounds_of(struct bits bits)
{
    return (struct range){.low = least(bits), .high = greatest(bits)};
}

/* The bits in which values between the bounds can differ. */
static inline uint64_t varying_bits(struct range range)
{
    return range.low == range.high ? 0 : ~0ULL >> __builtin_clzll(range.low ^ range.high);
}

static inline struct bits complement(struct bits x, unsigned width)
{
    return (struct bits){~x.value & low_bits(width), x.taint};
}

/* Every bit at or above the lowest one set. */
static inline uint64_t smear_up(uint64_t x)
{
    return x | -x;
}

static inline int64_t sign_extend(uint64_t x, unsigned width)
{
    return (int64_t)(x << (64 - width)) >> (64 - width);
}

/* A carry into a bit can vary only if it differs between the least and the greatest sum. */
static inline struct bits add(struct bits a, struct bits b)
{
    uint64_t carries = (least(a) + least(b)) ^ (greatest(a) + greatest(b));
    return (struct bits){a.value + b.value, carries | a.taint | b.taint};
}

/* Covers differing_address_bits of common/observer.h for any two secrets. */
static inline uint64_t secret_bits_of_access(struct bits address, unsigned size)
{
    return address.taint | add(address, (struct bits){size - 1, 0}).taint;
}

/* The bounds of a byte that lies `distance` further on. Past the last address it may be anywhere.
 */
static inline struct range range_moved(struct range range, unsigned distance)
{
    if (range.high > ~0ULL - distance)
        return (struct range){.low = 0, .high = ~0ULL};
    return (struct range){.low = range.low + distance, .high = range.high + distance};
}

/* The same, within bounds on the address. */
static inline uint64_t reach_of_access(struct bits address, struct range bounds, unsigned size)
{
    struct range last = range_moved(bounds, size - 1);
    struct range extent = {.low = last.low < bounds.low ? last.low : bounds.low, .high = last.high};
    return secret_bits_of_access(address, size) & varying_bits(extent);
}

static inline struct bits subtract(struct bits a, struct bits b)
{
    uint64_t borrows = (least(a) - greatest(b)) ^ (greatest(a) - least(b));
    return (struct bits){a.value - b.value, borrows | a.taint | b.taint};
}

/* A public 0 decides an and; a public 1 decides an or. */
static inline struct bits bitwise(enum operation operation, struct bits a, struct bits b)
{
    uint64_t either = a.taint | b.taint;
    switch (operation) {
    case OP_AND:
        return (struct bits){a.value & b.value, either & greatest(a) & greatest(b)};
    case OP_AND_NOT:
        return (struct bits){~a.value & b.value, either & ~least(a) & greatest(b)};
    case OP_OR:
        return (struct bits){a.value | b.value, either & ~least(a) & ~least(b)};
    default:
        return (struct bits){a.value ^ b.value, either};
    }
}

static inline bool equality_is_secret(struct bits a, struct bits b)
{
    uint64_t either = a.taint | b.taint;
    return either && !((a.value ^ b.value) & ~either);
}

static inline struct bits flip_sign(struct bits x, unsigned width)
{
    return (struct bits){x.value ^ 1ULL << (width - 1), x.taint};
}

/* Product bits can vary from the lowest that a secret bit reaches up to the highest in which the
 * least and the greatest product differ. */
static inline wide product_taint(struct bits a, struct bits b)
{
    wide differences = (wide)least(a) * least(b) ^ (wide)greatest(a) * greatest(b);
    if (!differences)
        return 0;
    uint64_t high = (uint64_t)(differences >> 64);
    unsigned unused = high ? __builtin_clzll(high) : 64 + __builtin_clzll((uint64_t)differences);
    unsigned from_a = a.taint ? __builtin_ctzll(a.taint) + __builtin_ctzll(greatest(b)) : 127;
    unsigned from_b = b.taint ? __builtin_ctzll(b.taint) + __builtin_ctzll(greatest(a)) : 127;
    return ~(wide)0 >> unused & ~(wide)0 << (from_a < from_b ? from_a : from_b);
}

/* To catch a double free, glibc compares a block's old content with its key. */
static inline bool misses_heap_key(uint64_t heap_key, struct bits a, struct bits b)
{
    return heap_key && a.value != b.value &&
           ((!a.taint && a.value == heap_key) || (!b.taint && b.value == heap_key));
}

/* Shifts and rotations move taint as they move values. `fill` serves the double shifts. */
static inline uint64_t shifted(enum operation operation, uint64_t x, uint64_t fill, unsigned count,
                               unsigned width)
{
    uint64_t all = low_bits(width);
    unsigned turn = count % width, back = (width - turn) % width;
    switch (operation) {
    case OP_SHIFT_LEFT:
        return count < width ? x << count & all : 0;
    case OP_SHIFT_RIGHT:
        return count < width ? x >> count : 0;
    case OP_SHIFT_SIGNED:
        return (uint64_t)(sign_extend(x, width) >> (count < width ? count : width - 1)) & all;
    case OP_ROTATE_LEFT:
        return (x << turn | x >> back) & all;
    case OP_ROTATE_RIGHT:
        return (x >> turn | x << back) & all;
    case OP_DOUBLE_SHIFT_LEFT:
        return (uint64_t)(((wide)x << width | fill) << count >> width) & all;
    default:
        return (uint64_t)(((wide)fill << width | x) >> count) & all;
    }
}

/* From bit 0 up to the highest that is set. */
static inline bool is_wholly_secret(struct bits number)
{
    return number.value <= (number.taint & ~(number.taint + 1));
}

#endif

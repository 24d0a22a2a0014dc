/* Which silent kernel is the fastest for a call. */
#include <stdbool.h>

#include "limbs.h"

#define SIZE_CLASSES 4 /* up to 512, 1024 and 1536 bits, and beyond */
#define MANY_JOBS    4096

static const struct candidate {
    const char *name;
    enum isotrace_multiplier multiplier;
    bool is_on_vendor_list;
    /* A larger table pays only where a product costs much more than reading it. */
    uint8_t window_bits[SIZE_CLASSES];
    /* The time of a job in a full batch, where "mask" with ADX takes 100. */
    uint8_t cost[SIZE_CLASSES];
} candidates[] = {
    {"mask", ISOTRACE_MULTIPLIER_PORTABLE, true, {5, 5, 5, 6}, {230, 230, 230, 230}},
    {"mask", ISOTRACE_MULTIPLIER_ADX, true, {5, 5, 5, 6}, {100, 100, 100, 100}},
    {"spread-avx2", ISOTRACE_MULTIPLIER_AUTO, false, {5, 5, 5, 5}, {170, 102, 85, 78}},
    {"spread-avx2x2", ISOTRACE_MULTIPLIER_AUTO, false, {5, 5, 5, 5}, {113, 79, 74, 70}},
    {"spread-ifma", ISOTRACE_MULTIPLIER_AUTO, true, {5, 5, 5, 5}, {168, 62, 42, 32}},
    {"spread-ifmax2", ISOTRACE_MULTIPLIER_AUTO, true, {5, 5, 5, 5}, {93, 42, 37, 29}},
    {"bps-avx2", ISOTRACE_MULTIPLIER_AUTO, false, {5, 5, 5, 5}, {68, 53, 52, 51}},
    {"bps-avx512", ISOTRACE_MULTIPLIER_AUTO, true, {5, 5, 5, 5}, {68, 59, 58, 58}},
    {"bps-avx512fma", ISOTRACE_MULTIPLIER_AUTO, false, {5, 5, 5, 5}, {40, 30, 29, 28}},
    {"bps-ifma", ISOTRACE_MULTIPLIER_AUTO, true, {4, 4, 4, 5}, {18, 16, 15, 15}},
};

static const char *choose(struct isotrace_kernel *kernel, size_t modulus_size, size_t batch,
                          unsigned cpu_features, bool needs_vendor_list)
{
    size_t size_class = 0;
    while (size_class + 1 < SIZE_CLASSES &&
           modulus_size > (size_class + 1) * BLOCK_LIMBS * sizeof(limb))
        size_class++;
    const size_t jobs = batch > MANY_JOBS ? MANY_JOBS : batch + !batch;

    const char *name = NULL;
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < sizeof candidates / sizeof *candidates; i++) {
        const struct candidate *one = &candidates[i];
        struct isotrace_kernel made;
        if ((needs_vendor_list && !one->is_on_vendor_list) ||
            isotrace_kernel_init(&made, one->name, one->window_bits[size_class], one->multiplier,
                                 cpu_features) != ISOTRACE_OK)
            continue;
        /* Empty lanes cost as much as full ones. Their count is a power of two. */
        const size_t lanes = isotrace_kernel_describe(&made).lanes;
        const size_t cost = ((jobs + lanes - 1) & ~(lanes - 1)) * one->cost[size_class];
        if (cost < least) {
            least = cost;
            name = one->name;
            *kernel = made;
        }
    }
    return name;
}

const char *isotrace_kernel_init_fastest(struct isotrace_kernel *kernel, size_t modulus_size,
                                         size_t batch, unsigned cpu_features)
{
    return choose(kernel, modulus_size, batch, cpu_features, false);
}

const char *isotrace_kernel_init_fastest_vendor(struct isotrace_kernel *kernel, size_t modulus_size,
                                                size_t batch, unsigned cpu_features)
{
    return choose(kernel, modulus_size, batch, cpu_features, true);
}

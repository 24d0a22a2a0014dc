/* The named kernels: which schedule, table layout and multiplier each one combines. */
#include <string.h>

#include "platform.h"
#include "schedule/schedule.h"

#if MODEXP_X86_64
#define ON_X86_64(part) (&(part))
#else
#define ON_X86_64(part) NULL
#endif

struct recipe {
    const char *name;
    const char *schedule;
    const char *layout;
    const char *multiplier; /* null for the fastest one-lane multiplier */
    unsigned window_bits;
};

static const struct recipe recipes[] = {
    {"naive", "binary", NULL, NULL, 1},
    {"byte-scatter", "fixed", "byte", NULL, 5},
    {"word-scatter", "fixed", "word", NULL, 5},
    {"dword-scatter", "fixed", "dword", NULL, 4},
    {"mask", "fixed", "masked", NULL, 5},
    {"bps-avx512", "fixed", "masked", "avx512", 5},
    {"gueron", "gueron", "dword", NULL, 4},
    {"folding", "fixed", "word", "folding", 5},
    {"table", "fixed", "plain", NULL, 5},
    {"sliding", "sliding", "plain", NULL, 5},
    {"always", "fixed", "plain", NULL, 1},
    {"redc", "fixed", "masked", "redc", 5},
    {"sweep", "sweep", "masked", NULL, 5},
    {"direct", "sliding", "plain", "direct", 1},
    {"barrett", "sliding", "plain", "barrett", 1},
    {"sos", "fixed", "masked", "sos", 5},
    {"cios", "fixed", "masked", "cios", 5},
    {"fips", "fixed", "masked", "fips", 5},
    {"bps", "fixed", "masked", "bps", 5},
    {"fips-avx512", "fixed", "masked", "avx512_fips", 5},
    {"bps-avx512x16", "fixed", "masked", "avx512x16", 5},
    {"bps-avx2", "fixed", "masked", "avx2", 5},
    {"bps-avx512fma", "fixed", "masked", "avx512_fma", 5},
    {"bps-ifma", "fixed", "masked", "ifma", 5},
    {"spread-avx2", "fixed", "masked", "spread_avx2", 5},
    {"spread-ifma", "fixed", "masked", "spread_ifma", 5},
    {"spread-avx2x2", "fixed", "masked", "spread_avx2x2", 5},
    {"spread-ifmax2", "fixed", "masked", "spread_ifmax2", 5},
};

static const struct modexp_schedule *const schedules[] = {
    &modexp_binary_schedule, &modexp_fixed_window_schedule, &modexp_gueron_schedule,
    &modexp_sweep_schedule,  &modexp_sliding_schedule,
};

static const struct modexp_layout *const layouts[] = {
    &modexp_plain_layout, &modexp_byte_layout,  &modexp_word_layout,
    &modexp_dword_layout, &modexp_qword_layout, &modexp_masked_layout,
};

static const struct modexp_multiplier *const scalar_multipliers[] = {
    &modexp_portable_multiplier, &modexp_sos_multiplier,    &modexp_cios_multiplier,
    &modexp_generic_multiplier,  &modexp_fips_multiplier,   &modexp_bps_multiplier,
    &modexp_redc_multiplier,     &modexp_direct_multiplier, &modexp_barrett_multiplier,
    &modexp_folding_multiplier,
};

/* A multiplier that needs CPU features, and the form of the masked layout that goes with it. */
struct tuned {
    const char *name;
    unsigned cpu_features;
    const struct modexp_multiplier *multiplier;
    const struct modexp_layout *masked_layout;
};

static const struct tuned tuned_multipliers[] = {
    {"adx", ISOTRACE_CPU_ADX, ON_X86_64(modexp_adx_multiplier),
     ON_X86_64(modexp_masked_avx2_layout)},
    {"avx2", ISOTRACE_CPU_AVX2, ON_X86_64(modexp_avx2_multiplier),
     ON_X86_64(modexp_masked_avx2_digits_layout)},
    {"avx512", ISOTRACE_CPU_AVX512, ON_X86_64(modexp_avx512_multiplier),
     ON_X86_64(modexp_masked_avx512_layout)},
    {"avx512_fips", ISOTRACE_CPU_AVX512, ON_X86_64(modexp_avx512_fips_multiplier),
     ON_X86_64(modexp_masked_avx512_layout)},
    {"avx512_fma", ISOTRACE_CPU_AVX512, ON_X86_64(modexp_avx512_fma_multiplier),
     ON_X86_64(modexp_masked_avx512_digits_layout)},
    {"avx512x16", ISOTRACE_CPU_AVX512, ON_X86_64(modexp_avx512x16_multiplier),
     ON_X86_64(modexp_masked_avx512x16_layout)},
    {"ifma", ISOTRACE_CPU_AVX512 | ISOTRACE_CPU_IFMA, ON_X86_64(modexp_ifma_multiplier),
     ON_X86_64(modexp_masked_ifma_layout)},
    {"spread_avx2", ISOTRACE_CPU_AVX2, ON_X86_64(modexp_spread_avx2_multiplier),
     ON_X86_64(modexp_masked_avx2_spread_layout)},
    {"spread_ifma", ISOTRACE_CPU_AVX512 | ISOTRACE_CPU_IFMA,
     ON_X86_64(modexp_spread_ifma_multiplier), ON_X86_64(modexp_masked_avx512_spread_layout)},
    {"spread_avx2x2", ISOTRACE_CPU_AVX2, ON_X86_64(modexp_spread_avx2x2_multiplier),
     ON_X86_64(modexp_masked_avx2x2_spread_layout)},
    {"spread_ifmax2", ISOTRACE_CPU_AVX512 | ISOTRACE_CPU_IFMA,
     ON_X86_64(modexp_spread_ifmax2_multiplier), ON_X86_64(modexp_masked_avx512x2_spread_layout)},
};

/* Sets `found` to the element with this name, if there is one. `take` is & for a list of structs,
 * and empty for a list of pointers. */
#define FIND(found, take, list, wanted)                                                            \
    for (size_t i = 0; (wanted) && i < sizeof(list) / sizeof *(list); i++)                         \
        if (strcmp((take(list)[i])->name, wanted) == 0)                                            \
    (found) = take(list)[i]

/* Sets the multiplier, and the layout's form for it. */
static enum isotrace_status choose_multiplier(struct isotrace_kernel *kernel, const char *name,
                                              unsigned cpu_features)
{
    const struct tuned *tuned = NULL;
    FIND(tuned, &, tuned_multipliers, name);
    if (!tuned) {
        FIND(kernel->multiplier, , scalar_multipliers, name);
        return kernel->multiplier ? ISOTRACE_OK : ISOTRACE_BAD_MULTIPLIER;
    }
    if (tuned->cpu_features & ~cpu_features)
        return ISOTRACE_UNSUPPORTED_CPU;

    kernel->multiplier = tuned->multiplier;
    const bool is_masked = kernel->layout == &modexp_masked_layout;
    if (is_masked)
        kernel->layout = tuned->masked_layout;
    /* Lanes move in step, and each needs its own entry. Digits fill no other layout's blocks. */
    const bool suits_lanes = is_masked && !kernel->schedule->is_variable_time;
    const bool is_plain = tuned->multiplier->form == &modexp_montgomery_form;
    return is_plain || suits_lanes ? ISOTRACE_OK : ISOTRACE_BAD_PARTS;
}

static enum isotrace_status choose_table(struct isotrace_kernel *kernel, const char *schedule,
                                         const char *layout)
{
    FIND(kernel->schedule, , schedules, schedule);
    FIND(kernel->layout, , layouts, layout);
    if (!kernel->schedule || (layout && !kernel->layout))
        return ISOTRACE_BAD_PARTS;
    const unsigned held = kernel->schedule->entries_held;
    if ((held > 0) != (kernel->layout != NULL) || (held > 1 && !kernel->layout->sweep))
        return ISOTRACE_BAD_PARTS;
    const bool fits = kernel->window_bits <= kernel->schedule->max_window_bits;
    return fits ? ISOTRACE_OK : ISOTRACE_BAD_WINDOW;
}

static const char *either(const char *first, const char *second)
{
    return first ? first : second;
}

enum isotrace_status isotrace_kernel_compose(struct isotrace_kernel *kernel, const char *name,
                                             const struct isotrace_parts *parts,
                                             unsigned cpu_features)
{
    const struct recipe *recipe = NULL;
    FIND(recipe, &, recipes, name);
    if (!recipe)
        return ISOTRACE_UNKNOWN_KERNEL;
    const unsigned available = MODEXP_X86_64 ? cpu_features : 0;
    struct isotrace_kernel made = {
        .cpu_features = available,
        .window_bits = parts->window_bits ? parts->window_bits : recipe->window_bits,
    };
    enum isotrace_status status = choose_table(&made, either(parts->schedule, recipe->schedule),
                                               either(parts->layout, recipe->layout));
    if (status != ISOTRACE_OK)
        return status;

    struct isotrace_kernel helper = made;
    const char *fastest = available & ISOTRACE_CPU_ADX ? "adx" : "portable";
    const char *helper_name = either(parts->helper, fastest);
    status = choose_multiplier(&helper, helper_name, available);
    if (status != ISOTRACE_OK)
        return status;
    if (helper.multiplier->form != &modexp_montgomery_form)
        return ISOTRACE_BAD_PARTS;

    const char *multiplier = either(parts->multiplier, either(recipe->multiplier, helper_name));
    status = choose_multiplier(&made, multiplier, available);
    if (status != ISOTRACE_OK)
        return status;
    const bool needs_helper = made.multiplier->form != &modexp_montgomery_form;
    made.scalar_multiplier = needs_helper ? helper.multiplier : made.multiplier;
    *kernel = made;
    return ISOTRACE_OK;
}

enum isotrace_status isotrace_kernel_init(struct isotrace_kernel *kernel, const char *name,
                                          unsigned window_bits, enum isotrace_multiplier multiplier,
                                          unsigned cpu_features)
{
    static const char *const helpers[] = {NULL, "portable", "adx"};
    if ((unsigned)multiplier > ISOTRACE_MULTIPLIER_ADX)
        return ISOTRACE_BAD_MULTIPLIER;
    const struct isotrace_parts parts = {.helper = helpers[multiplier], .window_bits = window_bits};
    return isotrace_kernel_compose(kernel, name, &parts, cpu_features);
}

struct isotrace_kernel_info isotrace_kernel_describe(const struct isotrace_kernel *kernel)
{
    return (struct isotrace_kernel_info){
        .multiplier = kernel->multiplier->name,
        .layout = kernel->layout ? kernel->layout->name : NULL,
        .window_bits = kernel->window_bits,
        .lanes = kernel->multiplier->lanes,
        .schedule = kernel->schedule->name,
        .multiplier_branches = kernel->multiplier->is_variable_time,
    };
}

/* The promises of the public headers, for each kernel that is named as an argument.
 * Prints each one that is broken, and each kernel's parts. */
#include <stdio.h>
#include <string.h>

#include <isotrace_rsa.h>

#define CHECK(condition) check(condition, #condition, __LINE__)

#define UNTOUCHED 0xee

/* 5 ^ 3 mod 257 = 125 */
static const uint8_t base[] = {5, 0}, exponent[] = {3}, odd[] = {1, 1, 0}, even[] = {0, 1};

static _Alignas(4096) uint8_t arena[1 << 17];
static int failures;

static void check(int holds, const char *text, int line)
{
    if (!holds)
        fprintf(stderr, "line %d: %s\n", line, text);
    failures += !holds;
}

static int all_equal(const void *memory, size_t size, uint8_t value)
{
    const uint8_t *bytes = memory;
    for (size_t i = 0; i < size; i++)
        if (bytes[i] != value)
            return 0;
    return 1;
}

static struct isotrace_job small_job(uint8_t *result, const struct isotrace_modulus *modulus)
{
    return (struct isotrace_job){result, base, sizeof base, exponent, sizeof exponent, modulus};
}

static void check_kernel_choice(void)
{
    struct isotrace_kernel k;
    const enum isotrace_multiplier any = ISOTRACE_MULTIPLIER_AUTO;
    CHECK(isotrace_kernel_init(&k, "masks", 0, any, 0) == ISOTRACE_UNKNOWN_KERNEL);
    CHECK(isotrace_kernel_init(&k, "mask", 8, any, 0) == ISOTRACE_BAD_WINDOW);
    CHECK(isotrace_kernel_init(&k, "naive", 2, any, 0) == ISOTRACE_BAD_WINDOW);
    CHECK(isotrace_kernel_init(&k, "mask", 0, ISOTRACE_MULTIPLIER_ADX + 1, 0) ==
          ISOTRACE_BAD_MULTIPLIER);
    CHECK(isotrace_kernel_init(&k, "mask", 0, ISOTRACE_MULTIPLIER_ADX, 0) ==
          ISOTRACE_UNSUPPORTED_CPU);
    CHECK(isotrace_kernel_init(&k, "bps-avx2", 0, any, ISOTRACE_CPU_ADX) ==
          ISOTRACE_UNSUPPORTED_CPU);
    CHECK(isotrace_kernel_init(&k, "bps-avx512", 0, any, ISOTRACE_CPU_ADX) ==
          ISOTRACE_UNSUPPORTED_CPU);

    CHECK(isotrace_kernel_init(&k, "mask", 0, any, 0) == ISOTRACE_OK);
    CHECK(strcmp(isotrace_kernel_describe(&k).multiplier, "portable") == 0);
    CHECK(strcmp(isotrace_kernel_describe(&k).layout, "masked") == 0);
    CHECK(isotrace_kernel_init(&k, "mask", 0, any, ISOTRACE_CPU_ADX) == ISOTRACE_OK);
    CHECK(strcmp(isotrace_kernel_describe(&k).multiplier, "adx") == 0);
}

static void check_fastest_choice(void)
{
    const unsigned adx = ISOTRACE_CPU_ADX, avx2 = ISOTRACE_CPU_AVX2;
    const unsigned avx512 = adx | avx2 | ISOTRACE_CPU_AVX512, all = avx512 | ISOTRACE_CPU_IFMA;
    const struct {
        size_t size, batch;
        unsigned features, window_bits;
        const char *name, *multiplier, *on_vendor_list;
    } cases[] = {
        {128, 100, 0, 5, "mask", "portable", "mask"},
        {512, 100, adx, 6, "mask", "adx", "mask"},
        {0, 0, all, 5, "mask", "adx", "mask"},
        {128, 1, avx512, 5, "mask", "adx", "mask"},
        {256, 1, avx512, 5, "spread-avx2", "spread_avx2", "mask"},
        {128, 2, avx512, 5, "spread-avx2x2", "spread_avx2x2", "mask"},
        {128, 4, avx512, 5, "bps-avx2", "avx2", "mask"},
        {512, 100, avx2, 5, "bps-avx2", "avx2", "mask"},
        {128, 100, avx512, 5, "bps-avx512fma", "avx512_fma", "bps-avx512"},
        {256, 1, all, 5, "spread-ifma", "spread_ifma", "spread-ifma"},
        {128, 2, all, 5, "spread-ifmax2", "spread_ifmax2", "spread-ifmax2"},
        {128, SIZE_MAX, all, 4, "bps-ifma", "ifma", "bps-ifma"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        struct isotrace_kernel k;
        const char *name = isotrace_kernel_init_fastest_vendor(&k, cases[i].size, cases[i].batch,
                                                               cases[i].features);
        CHECK(strcmp(name, cases[i].on_vendor_list) == 0);
        name = isotrace_kernel_init_fastest(&k, cases[i].size, cases[i].batch, cases[i].features);
        CHECK(strcmp(name, cases[i].name) == 0);
        CHECK(strcmp(isotrace_kernel_describe(&k).multiplier, cases[i].multiplier) == 0);
        CHECK(isotrace_kernel_describe(&k).window_bits == cases[i].window_bits);
    }
}

static void check_refusals(const struct isotrace_kernel *kernel)
{
    const size_t too_long = ISOTRACE_MAX_MODULUS_SIZE + 1;
    struct isotrace_modulus modulus, other;
    CHECK(isotrace_workspace_size(kernel, 0) == 0);
    CHECK(isotrace_workspace_size(kernel, too_long) == 0);
    CHECK(isotrace_modulus_init(&other, kernel, odd, 0) == ISOTRACE_BAD_MODULUS_SIZE);
    CHECK(isotrace_modulus_init(&other, kernel, arena, too_long) == ISOTRACE_BAD_MODULUS_SIZE);
    CHECK(isotrace_modulus_init(&modulus, kernel, odd, 2) == ISOTRACE_OK);

    const size_t size = isotrace_workspace_size(kernel, 2);
    uint8_t result[3];
    memset(result, UNTOUCHED, sizeof result);
    struct isotrace_job jobs[] = {small_job(result, &modulus), small_job(result, &other)};
    CHECK(isotrace_modexp(kernel, jobs, 2, arena, size) == ISOTRACE_BAD_MODULUS_SIZE);
    CHECK(isotrace_modulus_init(&other, kernel, odd, 3) == ISOTRACE_OK);
    CHECK(isotrace_modexp(kernel, jobs, 2, arena, size) == ISOTRACE_MIXED_MODULUS_SIZES);
    CHECK(isotrace_modexp(kernel, jobs, 1, arena, size - 1) == ISOTRACE_SMALL_WORKSPACE);
    jobs[0].base_size = ISOTRACE_MAX_OPERAND_SIZE + 1;
    CHECK(isotrace_modexp(kernel, jobs, 1, arena, size) == ISOTRACE_BAD_OPERAND_SIZE);
    jobs[1].exponent_size = ISOTRACE_MAX_OPERAND_SIZE + 1;
    CHECK(isotrace_modexp(kernel, jobs + 1, 1, arena, size) == ISOTRACE_BAD_OPERAND_SIZE);
    CHECK(isotrace_modexp(kernel, NULL, 0, NULL, 0) == ISOTRACE_OK);
    CHECK(all_equal(result, sizeof result, UNTOUCHED));
}

static void check_even_modulus_spoils_only_its_job(const struct isotrace_kernel *kernel)
{
    struct isotrace_modulus good, bad;
    CHECK(isotrace_modulus_init(&good, kernel, odd, 2) == ISOTRACE_OK);
    CHECK(isotrace_modulus_init(&bad, kernel, even, 2) == ISOTRACE_EVEN_MODULUS);
    uint8_t results[4] = {UNTOUCHED, UNTOUCHED, UNTOUCHED, UNTOUCHED};
    const struct isotrace_job jobs[] = {small_job(results, &bad), small_job(results + 2, &good)};
    CHECK(isotrace_modexp(kernel, jobs, 2, arena, sizeof arena) == ISOTRACE_EVEN_MODULUS);
    CHECK(memcmp(results, (uint8_t[]){0, 0, 125, 0}, sizeof results) == 0);
}

static void check_workspace_and_wiping(const struct isotrace_kernel *kernel, size_t offset)
{
    struct isotrace_modulus modulus;
    CHECK(isotrace_modulus_init(&modulus, kernel, odd, 2) == ISOTRACE_OK);
    uint8_t in_place[] = {5, 0, UNTOUCHED};
    struct isotrace_job job = small_job(in_place, &modulus);
    job.base = in_place;

    const size_t size = isotrace_workspace_size(kernel, 2);
    memset(arena, UNTOUCHED, sizeof arena);
    CHECK(isotrace_modexp(kernel, &job, 1, arena + offset, size) == ISOTRACE_OK);
    CHECK(memcmp(in_place, (uint8_t[]){125, 0, UNTOUCHED}, sizeof in_place) == 0);

    CHECK(all_equal(arena, offset, UNTOUCHED));
    CHECK(all_equal(arena + offset + size, sizeof arena - offset - size, UNTOUCHED));
    size_t left_over = 0;
    for (size_t i = 0; i < sizeof arena; i++)
        left_over += arena[i] != 0 && arena[i] != UNTOUCHED;
    CHECK(left_over == 0);

    isotrace_modulus_wipe(&modulus);
    CHECK(all_equal(&modulus, sizeof modulus, 0));
}

static void check_composition(void)
{
    const unsigned all = ISOTRACE_CPU_ADX | ISOTRACE_CPU_AVX512;
    const struct {
        const char *name;
        struct isotrace_parts parts;
        enum isotrace_status status;
    } cases[] = {
        {"mask", {.schedule = "none"}, ISOTRACE_BAD_PARTS},
        {"mask", {.layout = "none"}, ISOTRACE_BAD_PARTS},
        {"mask", {.multiplier = "none"}, ISOTRACE_BAD_MULTIPLIER},
        {"mask", {.helper = "direct"}, ISOTRACE_BAD_PARTS},
        {"naive", {.schedule = "fixed"}, ISOTRACE_BAD_PARTS},
        {"sweep", {.layout = "byte"}, ISOTRACE_BAD_PARTS},
        {"bps-avx512", {.layout = "plain"}, ISOTRACE_BAD_PARTS},
        {"bps-avx512", {.schedule = "sliding"}, ISOTRACE_BAD_PARTS},
        {"naive", {.schedule = "gueron", .layout = "qword", .multiplier = "bps"}, ISOTRACE_OK},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        struct isotrace_kernel k;
        CHECK(isotrace_kernel_compose(&k, cases[i].name, &cases[i].parts, all) == cases[i].status);
    }
}

static void check_moduli_together(const struct isotrace_kernel *kernel)
{
    struct isotrace_modulus two[2];
    const uint8_t *const bytes[] = {even, odd};
    CHECK(isotrace_moduli_init(two, kernel, bytes, 2, 0, arena, sizeof arena) ==
          ISOTRACE_BAD_MODULUS_SIZE);
    CHECK(isotrace_moduli_init(two, kernel, bytes, 2, 2, arena, 64) == ISOTRACE_SMALL_WORKSPACE);
    memset(arena, 0, sizeof arena);
    CHECK(isotrace_moduli_init(two, kernel, bytes, 2, 2, arena, sizeof arena) ==
          ISOTRACE_EVEN_MODULUS);
    CHECK(all_equal(arena, sizeof arena, 0));
    uint8_t result[2];
    const struct isotrace_job job = small_job(result, &two[1]);
    CHECK(isotrace_modexp(kernel, &job, 1, arena, sizeof arena) == ISOTRACE_OK);
    CHECK(result[0] == 125);
}

/* p = 61, q = 53, e = 17, and 65 ^ 17 mod 3233 = 2790 */
static void check_rsa(const struct isotrace_kernel *kernel)
{
    uint8_t bytes[] = {61, 53, 53, 49, 38};
    const struct isotrace_rsa_numbers numbers = {bytes,     bytes + 1, bytes + 2, bytes + 3,
                                                 bytes + 4, 1,         17};
    const uint8_t message[] = {2790 % 256, 2790 / 256};
    uint8_t result[2];
    struct isotrace_rsa_key key;
    const struct isotrace_rsa_job job = {result, message, &key};
    const size_t size = isotrace_rsa_workspace_size(kernel, 1);
    uint8_t *room = arena + 1;
    memset(arena, 0, sizeof arena);

    CHECK(isotrace_rsa_workspace_size(kernel, ISOTRACE_MAX_PRIME_SIZE + 1) == 0);
    CHECK(isotrace_rsa_key_init(&key, kernel, &numbers, room, size - 1) ==
          ISOTRACE_SMALL_WORKSPACE);
    CHECK(isotrace_rsa_private(kernel, &job, 1, 0, room, size) == ISOTRACE_BAD_MODULUS_SIZE);
    CHECK(isotrace_rsa_key_init(&key, kernel, &numbers, room, size) == ISOTRACE_OK);
    CHECK(all_equal(arena, sizeof arena, 0));
    CHECK(isotrace_rsa_private(kernel, &job, 1, 0, room, size - 1) == ISOTRACE_SMALL_WORKSPACE);
    CHECK(isotrace_rsa_private(kernel, &job, 1, ISOTRACE_RSA_VERIFY, room, size) == ISOTRACE_OK);
    CHECK(result[0] == 65 && result[1] == 0);
    CHECK(all_equal(arena, sizeof arena, 0));

    bytes[2]++; /* a wrong half */
    CHECK(isotrace_rsa_key_init(&key, kernel, &numbers, room, size) == ISOTRACE_OK);
    CHECK(isotrace_rsa_private(kernel, &job, 1, 0, room, size) == ISOTRACE_OK);
    CHECK(!all_equal(result, 2, 0));
    CHECK(isotrace_rsa_private(kernel, &job, 1, ISOTRACE_RSA_VERIFY, room, size) ==
          ISOTRACE_NOT_VERIFIED);
    CHECK(all_equal(result, 2, 0));

    bytes[1]--;
    CHECK(isotrace_rsa_key_init(&key, kernel, &numbers, room, size) == ISOTRACE_EVEN_MODULUS);
    CHECK(isotrace_rsa_private(kernel, &job, 1, 0, room, size) == ISOTRACE_EVEN_MODULUS);
    CHECK(all_equal(result, 2, 0));
    isotrace_rsa_key_wipe(&key);
    CHECK(all_equal(&key, sizeof key, 0));
}

int main(int argc, char **names)
{
    check_kernel_choice();
    check_fastest_choice();
    check_composition();
    for (int i = 1; i < argc; i++) {
        struct isotrace_kernel kernel;
        CHECK(isotrace_kernel_init(&kernel, names[i], 0, ISOTRACE_MULTIPLIER_AUTO,
                                   ISOTRACE_CPU_AVX2 | ISOTRACE_CPU_AVX512 | ISOTRACE_CPU_IFMA) ==
              ISOTRACE_OK);
        const struct isotrace_kernel_info info = isotrace_kernel_describe(&kernel);
        const char *layout = info.layout ? info.layout : "None";
        printf("%u %u %s %.*s %s\n", info.window_bits, info.lanes, info.schedule,
               (int)strcspn(layout, "_"), layout, info.multiplier);

        if (isotrace_kernel_init(&kernel, names[i], 0, ISOTRACE_MULTIPLIER_AUTO,
                                 isotrace_cpu_features()) == ISOTRACE_UNSUPPORTED_CPU)
            continue;
        check_refusals(&kernel);
        check_moduli_together(&kernel);
        check_rsa(&kernel);
        check_even_modulus_spoils_only_its_job(&kernel);
        check_workspace_and_wiping(&kernel, 0);
        check_workspace_and_wiping(&kernel, 1);
        check_workspace_and_wiping(&kernel, 4095);
    }
    return failures != 0;
}

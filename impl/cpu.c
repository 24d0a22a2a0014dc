#include "include/isotrace_modexp.h"
#include "platform.h"

#if MODEXP_X86_64

#include <cpuid.h>

/* The register files that the operating system must save, as bits of XCR0. */
#define YMM_STATE 0x06u
#define ZMM_STATE 0xe6u

static int has_all(unsigned bits, unsigned wanted)
{
    return (bits & wanted) == wanted;
}

static unsigned saved_state(void)
{
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}

unsigned isotrace_cpu_features(void)
{
    unsigned eax, ebx, ecx, edx;
    if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) || !has_all(ecx, bit_OSXSAVE | bit_AVX))
        return 0;
    const int has_fma = has_all(ecx, bit_FMA);
    if (!__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx))
        return 0;

    const unsigned state = saved_state();
    unsigned features = 0;
    if (has_all(state, YMM_STATE) && has_all(ebx, bit_ADX | bit_BMI | bit_BMI2 | bit_AVX2))
        features |= ISOTRACE_CPU_ADX;
    if (has_all(state, YMM_STATE) && has_all(ebx, bit_AVX2) && has_fma)
        features |= ISOTRACE_CPU_AVX2;
    if (has_all(state, ZMM_STATE) && has_all(ebx, bit_AVX512F | bit_AVX2))
        features |= ISOTRACE_CPU_AVX512;
    if (features & ISOTRACE_CPU_AVX512 && has_all(ebx, bit_AVX512IFMA))
        features |= ISOTRACE_CPU_IFMA;
    return features;
}

#else

unsigned isotrace_cpu_features(void)
{
    return 0;
}

#endif

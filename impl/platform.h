/* What the library needs from the compiler. Assembly files include this too. */
#ifndef MODEXP_PLATFORM_H
#define MODEXP_PLATFORM_H

#if defined(__x86_64__) && defined(__ELF__) && !defined(__ILP32__)
#define MODEXP_X86_64 1
#else
#define MODEXP_X86_64 0
#endif

/* The steps of the C multipliers' inner loops are a few baseline instructions, since compilers make
 * twice as many of them. Other CPUs, and -DMODEXP_PLAIN_C, get them in C. */
#if MODEXP_X86_64 && !defined(MODEXP_PLAIN_C)
#define MODEXP_ASSEMBLY_STEPS 1
#else
#define MODEXP_ASSEMBLY_STEPS 0
#endif

/* Whether 32 by 32 bits give 64 in constant time. Thumb-1 has no such instruction, and that of
 * Cortex-M3 ends early. */
#if (defined(__thumb__) && !defined(__thumb2__)) || defined(__ARM_ARCH_7M__)
#define MODEXP_LONG_MULTIPLY 0
#else
#define MODEXP_LONG_MULTIPLY 1
#endif

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Before a loop of at most 16 rounds, whose values are to stay in registers. */
#define UNROLLED _Pragma("GCC unroll 16")

/* Multiplications, squarings and table reads are counted as calls, so they must stay calls. */
#define NEVER_INLINE __attribute__((noinline))

/* Stops the compiler from merging a function with an identical one of another name. */
#define KEEP_DISTINCT() __asm__ volatile("")

#define USES_AVX2   __attribute__((target("avx2")))
#define USES_FMA    __attribute__((target("avx2,fma")))
#define USES_AVX512 __attribute__((target("avx512f")))
#define USES_IFMA   __attribute__((target("avx512f,avx512ifma")))

#endif

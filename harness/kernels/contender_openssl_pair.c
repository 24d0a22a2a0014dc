/* OpenSSL's BN_mod_exp_mont_consttime_x2 as a contender. Where it has code for IFMA it computes two
 * powers together, and otherwise one after the other. */
#include "libcrypto.h"

#define PAIR 2

static void run(void *state)
{
    const struct libcrypto_job *a = state, *b = a + 1;
    libcrypto_require(openssl.two_powers(a->result, a->numbers[BASE], a->numbers[EXPONENT],
                                         a->numbers[MODULUS], a->montgomery, b->result,
                                         b->numbers[BASE], b->numbers[EXPONENT],
                                         b->numbers[MODULUS], b->montgomery, a->pool));
}

static void result(void *state, size_t job, uint8_t *bytes, size_t size)
{
    const struct libcrypto_job *jobs = state;
    libcrypto_require(openssl.to_bytes(jobs[job].result, bytes, (int)size) >= 0);
}

const char *openssl_pair_contender(struct contender *contender, const struct request *request)
{
    const size_t group = JOB_NUMBERS + EXPECTED_NUMBERS;
    const char *obstacle = libcrypto_load(contender, request);
    if (obstacle || !openssl.two_powers)
        return obstacle ? obstacle : "this OpenSSL is older than 3.0";
    if (request->count != PAIR * group)
        fail("a pair is two jobs");

    struct libcrypto_job *jobs = allocate(PAIR * sizeof *jobs);
    for (size_t i = 0; i < PAIR; i++)
        libcrypto_prepare(&jobs[i], &openssl, request->numbers + i * group);
    contender_start(contender, run, result, jobs);
    contender->jobs = PAIR;
    return NULL;
}

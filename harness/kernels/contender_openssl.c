/* OpenSSL's BN_mod_exp_mont_consttime as a contender, with its Montgomery context precomputed.
 * For the chains of batch_operation.c it is BN_mod_mul_montgomery. */
#include "libcrypto.h"

struct state {
    struct libcrypto_job job;
    void *factor; /* of a chain: the base's residue, or the result itself for squares */
};

static void run_power(void *state)
{
    const struct libcrypto_job *job = state;
    libcrypto_require(job->library->power(job->result, job->numbers[BASE], job->numbers[EXPONENT],
                                          job->numbers[MODULUS], job->pool, job->montgomery));
}

static void run_chain(void *opaque)
{
    const struct state *state = opaque;
    const struct libcrypto_job *job = &state->job;
    libcrypto_require(job->library->copy(job->result, job->numbers[BASE]));
    for (unsigned i = 0; i < CHAIN_LENGTH; i++)
        libcrypto_require(job->library->multiply(job->result, job->result, state->factor,
                                                 job->montgomery, job->pool));
}

static void result(void *opaque, size_t number, uint8_t *bytes, size_t size)
{
    (void)number;
    const struct state *state = opaque;
    const struct libcrypto_job *job = &state->job;
    if (state->factor)
        libcrypto_require(
            job->library->leave(job->result, job->result, job->montgomery, job->pool));
    libcrypto_require(job->library->to_bytes(job->result, bytes, (int)size) >= 0);
}

static const char *prepare(struct contender *contender, const struct request *request,
                           const struct libcrypto *library)
{
    struct state *state = allocate(sizeof *state);
    struct libcrypto_job *job = &state->job;
    libcrypto_prepare(job, library, request->numbers);
    if (request->operation) {
        void *base = job->numbers[BASE];
        libcrypto_require(library->enter(base, base, job->montgomery, job->pool));
        state->factor = operation_squares(request->operation) ? job->result : base;
    }
    contender_start(contender, request->operation ? run_chain : run_power, result, state);
    return NULL;
}

const char *openssl_contender(struct contender *contender, const struct request *request)
{
    const char *obstacle = libcrypto_load(contender, request);
    return obstacle ? obstacle : prepare(contender, request, &openssl);
}

const char *openssl_avx2_contender(struct contender *contender, const struct request *request)
{
    struct libcrypto *copy = allocate(sizeof *copy);
    const char *obstacle = libcrypto_load_without_adx(copy, contender);
    return obstacle ? obstacle : prepare(contender, request, copy);
}

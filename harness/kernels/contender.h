/* Something that the bench driver times: a kernel, a peer's function or a limit. */
#ifndef KERNELS_CONTENDER_H
#define KERNELS_CONTENDER_H

#include "batch.h"

/* In a bench request, each job's numbers are followed by the result it must give. */
#define EXPECTED_NUMBERS 1

/* Writes the little-endian result of one job of the latest run. Ask for each once, in order. */
typedef void result_fn(void *state, size_t job, uint8_t *bytes, size_t size);

struct contender {
    void (*run)(void *state);
    result_fn *result; /* null for a limit */
    void *state;
    size_t jobs;          /* in one run */
    bool may_use_vectors; /* to multiply */
    char detail[96];
};

/* For runs of one job. */
static inline void contender_start(struct contender *contender, void (*run)(void *state),
                                   result_fn *result, void *state)
{
    contender->run = run;
    contender->result = result;
    contender->state = state;
    contender->jobs = 1;
}

/* Each does all the work that can be done once for a modulus, and returns null, or else the reason
 * why this contender cannot run here. What they allocate lasts as long as the process. */
const char *kernel_contender(struct contender *contender, const struct request *request);
const char *openssl_contender(struct contender *contender, const struct request *request);
const char *openssl_avx2_contender(struct contender *contender, const struct request *request);
const char *openssl_pair_contender(struct contender *contender, const struct request *request);
const char *openssl_rsa_contender(struct contender *contender, const struct request *request);
const char *gmp_sec_contender(struct contender *contender, const struct request *request);
const char *gmp_contender(struct contender *contender, const struct request *request);
const char *limit_contender(struct contender *contender, const struct request *request);

#endif

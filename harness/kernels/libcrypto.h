/* The functions of OpenSSL's libcrypto that the contenders call. All of its types are opaque. */
#ifndef KERNELS_LIBCRYPTO_H
#define KERNELS_LIBCRYPTO_H

#include "contender.h"

struct libcrypto {
    const char *(*version)(int type);
    void *(*new_number)(void);
    void *(*from_bytes)(const uint8_t *bytes, int size, void *number);
    int (*to_bytes)(const void *number, uint8_t *bytes, int size);
    void *(*copy)(void *to, const void *from);

    void *(*new_pool)(void);
    void *(*new_montgomery)(void);
    int (*set_montgomery)(void *montgomery, const void *modulus, void *pool);
    int (*enter)(void *residue, const void *number, void *montgomery, void *pool);
    int (*leave)(void *number, const void *residue, void *montgomery, void *pool);
    int (*multiply)(void *product, const void *a, const void *b, void *montgomery, void *pool);
    int (*power)(void *result, const void *base, const void *exponent, const void *modulus,
                 void *pool, void *montgomery);
    /* The arguments of `power` twice, without the pool, and then that. Null before OpenSSL 3.0. */
    int (*two_powers)(void *, const void *, const void *, const void *, void *, void *,
                      const void *, const void *, const void *, void *, void *);

    void *(*new_key)(void);
    int (*set_public)(void *key, void *modulus, void *exponent, void *private_exponent);
    int (*set_primes)(void *key, void *p, void *q);
    int (*set_crt)(void *key, void *dp, void *dq, void *q_inverse);
    void (*stop_blinding)(void *key);
    int (*decrypt)(int size, const uint8_t *from, uint8_t *to, void *key, int padding);
};

extern struct libcrypto openssl;

/* The numbers of one power, and its Montgomery context. */
struct libcrypto_job {
    const struct libcrypto *library;
    void *numbers[JOB_NUMBERS];
    void *result, *pool, *montgomery;
};

/* Fills what the request needs of `openssl`, and describes the contender. Returns null, or else why
 * it cannot.
 */
const char *libcrypto_load(struct contender *contender, const struct request *request);

/* As libcrypto_load, but a second copy, which is told that the CPU lacks ADX. At 1024 bits it then
 * multiplies with AVX2, and on some CPUs that is faster. */
const char *libcrypto_load_without_adx(struct libcrypto *copy, struct contender *contender);

/* These end the program if OpenSSL fails. */
void libcrypto_require(bool succeeded);
void *libcrypto_number(struct number number);
void libcrypto_prepare(struct libcrypto_job *job, const struct libcrypto *library,
                       const struct number numbers[JOB_NUMBERS]);

#endif

#define _GNU_SOURCE
#include "libcrypto.h"

#include "peer_library.h"

#include <link.h>

struct libcrypto openssl;

static const char *const names[] = {"libcrypto.so.3", "libcrypto.so", "libcrypto.so.1.1", NULL};
static const char absent[] = "OpenSSL's libcrypto could not be loaded";

static bool bind_numbers(struct libcrypto *into, void *library)
{
    (void)BIND(library, into->two_powers, "BN_mod_exp_mont_consttime_x2");
    return BIND(library, into->version, "OpenSSL_version") &&
           BIND(library, into->new_number, "BN_new") &&
           BIND(library, into->from_bytes, "BN_lebin2bn") &&
           BIND(library, into->to_bytes, "BN_bn2lebinpad") &&
           BIND(library, into->copy, "BN_copy") && BIND(library, into->new_pool, "BN_CTX_new") &&
           BIND(library, into->new_montgomery, "BN_MONT_CTX_new") &&
           BIND(library, into->set_montgomery, "BN_MONT_CTX_set") &&
           BIND(library, into->enter, "BN_to_montgomery") &&
           BIND(library, into->leave, "BN_from_montgomery") &&
           BIND(library, into->multiply, "BN_mod_mul_montgomery") &&
           BIND(library, into->power, "BN_mod_exp_mont_consttime");
}

static bool bind_rsa(void *library)
{
    return BIND(library, openssl.new_key, "RSA_new") &&
           BIND(library, openssl.set_public, "RSA_set0_key") &&
           BIND(library, openssl.set_primes, "RSA_set0_factors") &&
           BIND(library, openssl.set_crt, "RSA_set0_crt_params") &&
           BIND(library, openssl.stop_blinding, "RSA_blinding_off") &&
           BIND(library, openssl.decrypt, "RSA_private_decrypt");
}

static void describe(struct contender *contender, const struct libcrypto *library)
{
    contender->may_use_vectors = true;
    snprintf(contender->detail, sizeof contender->detail, "%s", library->version(0));
}

const char *libcrypto_load(struct contender *contender, const struct request *request)
{
    void *library = open_peer("ISOTRACE_LIBCRYPTO", names);
    if (!library || !bind_numbers(&openssl, library) || (request->rsa && !bind_rsa(library)))
        return absent;
    describe(contender, &openssl);
    return NULL;
}

/* OpenSSL reads the variable when it is loaded, so the first copy must come before. */
const char *libcrypto_load_without_adx(struct libcrypto *copy, struct contender *contender)
{
    void *first = open_peer("ISOTRACE_LIBCRYPTO", names);
    struct link_map *file;
    if (!first || dlinfo(first, RTLD_DI_LINKMAP, (void *)&file) != 0)
        return absent;
    setenv("OPENSSL_ia32cap", "~0:~0x80000", 1);
    void *library = dlmopen(LM_ID_NEWLM, file->l_name, RTLD_NOW);
    if (!library || !bind_numbers(copy, library))
        return absent;
    describe(contender, copy);
    return NULL;
}

void libcrypto_require(bool succeeded)
{
    if (!succeeded)
        fail("a call to OpenSSL failed");
}

static void *number_in(const struct libcrypto *library, struct number number)
{
    void *made = library->from_bytes(number.bytes, (int)number.size, NULL);
    libcrypto_require(made);
    return made;
}

void *libcrypto_number(struct number number)
{
    return number_in(&openssl, number);
}

void libcrypto_prepare(struct libcrypto_job *job, const struct libcrypto *library,
                       const struct number numbers[JOB_NUMBERS])
{
    job->library = library;
    for (size_t i = 0; i < JOB_NUMBERS; i++)
        job->numbers[i] = number_in(library, numbers[i]);
    job->result = library->new_number();
    job->pool = library->new_pool();
    job->montgomery = library->new_montgomery();
    libcrypto_require(job->result && job->pool && job->montgomery &&
                      library->set_montgomery(job->montgomery, job->numbers[MODULUS], job->pool));
}

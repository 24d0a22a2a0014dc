/* Times contenders against each other: bench SECONDS [ITERATIONS]
 *
 * ITERATIONS asks for Gueron's method: five rounds, in which each contender is warmed up and then
 * runs that often. With 0, it runs as often as SECONDS allow.
 *
 * Each request (see kernels/request.h) names a kernel or a peer and holds each job's numbers and
 * its expected result. The output has one line for each of:
 *
 *     ready DETAIL | absent REASON | wrong BITS   a request, in order
 *     round TICKS...                              a round: ticks per job, for each that is ready
 */
#define _GNU_SOURCE
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <x86intrin.h>

#include "kernels/contender.h"

#define MIN_ROUNDS 5

/* Gueron warms up 25,000 times for 100,000 that he times. */
#define TIMED_PER_WARM_UP 4

/* A sample repeats a short run until it lasts this long, which dilutes the cost of cold caches. */
#define MIN_SAMPLE_TICKS 1000000

/* After a pause, a core may run wide multiplications slowly for some milliseconds. A contender that
 * may use them first runs this long untimed, unless one run is so long that it hardly matters. */
#define WARM_UP_TICKS  6000000
#define LONG_RUN_TICKS 60000000

struct entrant {
    struct contender contender;
    uint64_t warm_ups, warm_up_ticks, repeats;
    double ticks; /* in the current round */
};

static const struct {
    const char *name;
    const char *(*prepare)(struct contender *, const struct request *);
} peers[] = {
    {"openssl", openssl_contender},           {"openssl-rsa", openssl_rsa_contender},
    {"openssl-avx2", openssl_avx2_contender}, {"openssl-x2", openssl_pair_contender},
    {"gmp-sec", gmp_sec_contender},           {"gmp", gmp_contender},
    {"adx-limit", limit_contender},           {"avx2-limit", limit_contender},
};

static const char *prepare(struct contender *contender, const struct request *request)
{
    if (request->count < job_numbers(request) + EXPECTED_NUMBERS)
        fail("a request holds no job");
    for (size_t i = 0; i < sizeof peers / sizeof peers[0]; i++)
        if (strcmp(peers[i].name, request->name) == 0)
            return peers[i].prepare(contender, request);
    return kernel_contender(contender, request);
}

static bool gives_expected(const struct contender *contender, const struct request *request)
{
    const size_t own = job_numbers(request);
    contender->run(contender->state);
    for (size_t job = 0; contender->result && job < contender->jobs; job++) {
        const struct number *numbers = request->numbers + job * (own + EXPECTED_NUMBERS);
        const size_t size = numbers[MODULUS].size;
        uint8_t result[ISOTRACE_MAX_MODULUS_SIZE];
        if (size > sizeof result || numbers[own].size != size)
            return false;
        contender->result(contender->state, job, result, size);
        if (memcmp(result, numbers[own].bytes, size) != 0)
            return false;
    }
    return true;
}

static uint64_t read_ticks(void)
{
    _mm_lfence();
    const uint64_t ticks = __rdtsc();
    _mm_lfence();
    return ticks;
}

static uint64_t time_runs(const struct contender *contender, uint64_t repeats)
{
    const uint64_t start = read_ticks();
    for (uint64_t i = 0; i < repeats; i++)
        contender->run(contender->state);
    return read_ticks() - start;
}

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double seconds_now(void)
{
    return seconds_on(CLOCK_MONOTONIC);
}

/* The ticks of one job, without the share of the time in which another process had the core. */
static double take_sample(const struct entrant *entrant)
{
    for (uint64_t spent = time_runs(&entrant->contender, entrant->warm_ups);
         spent < entrant->warm_up_ticks;)
        spent += time_runs(&entrant->contender, 1);
    const double own_start = seconds_on(CLOCK_THREAD_CPUTIME_ID), start = seconds_now();
    const double ticks = (double)time_runs(&entrant->contender, entrant->repeats);
    const double elapsed = seconds_now() - start;
    const double own = seconds_on(CLOCK_THREAD_CPUTIME_ID) - own_start;
    const double share = 0 < own && own < elapsed ? own / elapsed : 1;
    return ticks * share / (double)(entrant->repeats * entrant->contender.jobs);
}

/* Answers one request, and says whether it is to be timed. */
static bool admit(struct entrant *entrant, const struct request *request)
{
    *entrant = (struct entrant){0};
    const char *obstacle = prepare(&entrant->contender, request);
    if (obstacle) {
        printf("absent %s\n", obstacle);
        return false;
    }
    if (!gives_expected(&entrant->contender, request)) {
        printf("wrong %zu\n", 8 * request->numbers[MODULUS].size);
        return false;
    }
    const uint64_t ticks = time_runs(&entrant->contender, 1) + 1;
    const bool warms_up = entrant->contender.may_use_vectors && ticks < LONG_RUN_TICKS;
    entrant->warm_up_ticks = warms_up ? WARM_UP_TICKS : 0;
    entrant->repeats = MIN_SAMPLE_TICKS / ticks + 1;
    printf("ready %s\n", entrant->contender.detail);
    return true;
}

/* A new order in each round, so that none always inherits the same caches and clock speed. */
static void shuffle(size_t *order, size_t count)
{
    static unsigned short seed[3] = {1, 2, 3};
    for (size_t i = 0; i < count; i++) {
        const size_t j = (size_t)nrand48(seed) % (i + 1);
        order[i] = order[j];
        order[j] = i;
    }
}

static void run_round(struct entrant *entrants, size_t count)
{
    size_t *order = allocate(count * sizeof *order);
    shuffle(order, count);
    for (size_t i = 0; i < count; i++)
        entrants[order[i]].ticks = take_sample(&entrants[order[i]]);
    free(order);

    fputs("round", stdout);
    for (size_t i = 0; i < count; i++)
        printf(" %.1f", entrants[i].ticks);
    putchar('\n');
}

static void stay_on_this_core(void)
{
    const int core = sched_getcpu();
    cpu_set_t cores;
    CPU_ZERO(&cores);
    if (core >= 0)
        CPU_SET(core, &cores);
    if (sched_setaffinity(0, sizeof cores, &cores) != 0)
        fail("cannot pin the benchmark to a core");
}

static uint64_t iterations_within(double seconds, const struct contender *contender)
{
    const double end = seconds_now() + seconds;
    uint64_t count = 0;
    do {
        contender->run(contender->state);
        count++;
    } while (seconds_now() < end);
    return count;
}

static void plan_as_gueron(struct entrant *entrants, size_t count, uint64_t iterations,
                           double seconds)
{
    for (struct entrant *entrant = entrants; entrant < entrants + count; entrant++) {
        /* The trial is as long as one warm-up, and each round has five of those lengths. */
        const double trial = seconds / (double)count / (MIN_ROUNDS * (TIMED_PER_WARM_UP + 1) + 1);
        entrant->repeats = iterations
                               ? iterations
                               : TIMED_PER_WARM_UP * iterations_within(trial, &entrant->contender);
        entrant->warm_ups = entrant->repeats / TIMED_PER_WARM_UP;
    }
}

int main(int argc, char **argv)
{
    if (argc != 2 && argc != 3)
        fail("usage: bench SECONDS [ITERATIONS] < REQUESTS");
    const double seconds = strtod(argv[1], NULL);
    stay_on_this_core();

    struct entrant *entrants = NULL;
    size_t count = 0;
    /* Contenders point into their requests, so those are kept. */
    for (struct request request; request_read(&request, stdin);) {
        struct entrant *grown = realloc(entrants, (count + 1) * sizeof *entrants);
        if (!grown)
            fail("out of memory");
        entrants = grown;
        count += admit(&entrants[count], &request);
    }

    const bool is_gueron = argc == 3;
    if (is_gueron && count > 0)
        plan_as_gueron(entrants, count, strtoull(argv[2], NULL, 10), seconds);
    const double end = is_gueron ? 0 : seconds_now() + seconds;
    for (size_t round = 0; count > 0 && (round < MIN_ROUNDS || seconds_now() < end); round++)
        run_round(entrants, count);
    free(entrants);
    return fflush(stdout) == 0 ? 0 : 2;
}

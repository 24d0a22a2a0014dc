/* Everything that reaches the target from outside: randomness, the time and the process id.
 * Each is replaced by a fixed sequence, so that equal secrets give equal traces. */
#define _GNU_SOURCE
#include "recorder_internal.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>

/* Above the kernel's largest pid, so that a signal sent to it can reach no other process. */
#define REPLAYED_PID      0x500000
#define REPLAYED_EPOCH    1700000000ULL
#define NANOSECONDS_APART 1000000ULL
#define TICKS_APART       10000ULL
#define DEVICE_RANDOM     0x108
#define DEVICE_URANDOM    0x109
#define RANDOM_NONBLOCK   1

static uint64_t drawn;
static uint64_t random_counter, random_offset, clock_readings, time_passed;
static uint64_t reading_time = NANOSECONDS_APART;
static uint64_t heap_key;

/* The dynamic linker reads the clock in every program. */
static void note_drawn(enum drawn what)
{
    if (recorder_phase != PHASE_IDLE && (recorder_phase != PHASE_START || what == DRAWN_RANDOMNESS))
        drawn |= what;
    if (recorder_phase <= PHASE_SETUP && what == DRAWN_RANDOMNESS)
        drawn |= DRAWN_BEFORE_RUNS;
}

void outside_world_stir(uint64_t secret_digest)
{
    random_offset = secret_digest;
}

void outside_world_announce(void)
{
    recorder_mark(MARKER_HEAP_KEY, 0, 0, heap_key);
}

void outside_world_report(void)
{
    recorder_tell("drew", drawn, 0);
}

static uint64_t next_random(void)
{
    uint64_t key = mix(mix(1, recorder.table->seed), random_offset);
    return mix(mix(mix(key, ++random_counter), key), 1);
}

void recorder_expect_random(void)
{
    if (recorder.table->randomness_is_secret)
        recorder_expect_secrets();
}

uint64_t recorder_random(void)
{
    note_drawn(DRAWN_RANDOMNESS);
    return next_random();
}

uint64_t recorder_ticks(void)
{
    note_drawn(DRAWN_TIME);
    time_passed += reading_time;
    return (recorder.table->seed % 1000 * 1000003 + ++clock_readings) * TICKS_APART;
}

void outside_world_replay_randomness(uint64_t address, uint64_t size)
{
    recorder_expect_random();
    for (uint64_t i = 0; i < size; i++)
        engine_write(address + i, &(uint8_t){(uint8_t)recorder_random()}, 1);
    recorder_mark(MARKER_TAINT, address, size,
                  recorder.table->randomness_is_secret ? TAINT_IS_RANDOM | 0xff : 0);
}

/* glibc's first malloc draws a key into a variable of its own, which the checker can tell from
 * any buffer of the target's. The driver sees to it that this happens before the runs. */
static bool draws_heap_key(const uint64_t arguments[6])
{
    return (recorder_phase <= PHASE_SETUP || whole_program_is_recorded()) &&
           arguments[1] == recorder.word_size && (uint32_t)arguments[2] == RANDOM_NONBLOCK &&
           recorder_ask("is-heap-key", arguments[0]);
}

static void replay_heap_key(uint64_t address)
{
    heap_key = next_random() >> (64 - 8 * recorder.word_size);
    engine_write(address, &heap_key, recorder.word_size);
    recorder_mark(MARKER_TAINT, address, recorder.word_size, 0);
    outside_world_announce();
}

uint64_t outside_world_now(void)
{
    uint64_t start = (REPLAYED_EPOCH + recorder.table->seed % 1000) * 1000000000;
    return start + recorder.table->seed % 999983 + time_passed;
}

void outside_world_wait_until(uint64_t time)
{
    if (time > outside_world_now())
        time_passed += time - outside_world_now();
}

void outside_world_set_reading_time(uint64_t nanoseconds)
{
    reading_time = nanoseconds;
}

/* Writes the seconds and, if `unit` is not 0, their fraction. Returns the seconds. */
static int64_t replay_time(uint64_t address, uint64_t nanoseconds_per_unit)
{
    note_drawn(DRAWN_TIME);
    clock_readings++;
    time_passed += reading_time;
    uint64_t nanoseconds = outside_world_now(), seconds = nanoseconds / 1000000000;
    if (address) {
        uint64_t fraction =
            nanoseconds_per_unit ? nanoseconds % 1000000000 / nanoseconds_per_unit : 0;
        engine_write(address, (uint64_t[]){seconds, fraction}, nanoseconds_per_unit ? 16 : 8);
        recorder_mark(MARKER_TAINT, address, nanoseconds_per_unit ? 16 : 8, 0);
    }
    return (int64_t)seconds;
}

uint64_t outside_world_pid(void)
{
    return REPLAYED_PID + recorder.table->seed % 1000;
}

bool outside_world_is_random_device(uint64_t file)
{
    struct stat status = {0};
    return OWN_SYSCALL(SYS_fstat, file, (uintptr_t)&status) == 0 && S_ISCHR(status.st_mode) &&
           (status.st_rdev == DEVICE_RANDOM || status.st_rdev == DEVICE_URANDOM);
}

void outside_world_describe_signal(void *information, int signal, bool is_for_thread)
{
    siginfo_t *described = information;
    *described = (siginfo_t){.si_signo = signal, .si_code = is_for_thread ? SI_TKILL : SI_USER};
    described->si_pid = (pid_t)outside_world_pid();
    described->si_uid = (uid_t)OWN_SYSCALL(SYS_getuid, 0);
}

int64_t outside_world_raise(const void *information)
{
    return OWN_SYSCALL(SYS_rt_tgsigqueueinfo, OWN_SYSCALL(SYS_getpid, 0),
                       OWN_SYSCALL(SYS_gettid, 0), ((const siginfo_t *)information)->si_signo,
                       (uintptr_t)information);
}

/* abort() and raise() send to the pid that we made up. */
static int64_t signal_self(uint64_t number, const uint64_t arguments[6])
{
    siginfo_t information;
    outside_world_describe_signal(&information, (int)arguments[number == SYS_tgkill ? 2 : 1],
                                  number != SYS_kill);
    return outside_world_raise(&information);
}

bool outside_world_answers(uint64_t number, const uint64_t arguments[6], int64_t *result)
{
    bool sends_signal = number == SYS_kill || number == SYS_tkill || number == SYS_tgkill;
    if (sends_signal && arguments[0] == outside_world_pid()) {
        *result = signal_self(number, arguments);
        return true;
    }
    /* The clock of a process or a thread is named after its id. */
    if (number == SYS_clock_gettime && (int32_t)arguments[0] < 0 && *result == -EINVAL)
        *result = 0;
    if (*result < 0)
        return false;
    switch (number) {
    case SYS_getrandom:
        if (draws_heap_key(arguments))
            replay_heap_key(arguments[0]);
        else
            outside_world_replay_randomness(arguments[0], *result);
        return true;
    case SYS_clock_gettime:
        replay_time(arguments[1], 1);
        return true;
    case SYS_gettimeofday:
        replay_time(arguments[0], 1000);
        return true;
    case SYS_time:
        *result = replay_time(arguments[0], 0);
        return true;
    case SYS_getpid:
        note_drawn(DRAWN_PID);
        *result = (int64_t)outside_world_pid();
        return true;
    default:
        return false;
    }
}

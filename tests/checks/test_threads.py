"""Threads, which the Valgrind recorder runs one at a time."""

import subprocess

import pytest

from support import ROOT, check, finding_lines, isotrace, limit_codes, marked_lines, says

THREADS = """#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>
static uint64_t key, copy; static volatile int turn; static volatile uint8_t table[256];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_t start(void *(*work)(void *), const void *given) { pthread_t t; if (pthread_create(&t, 0, work, (void *)given)) abort(); return t; }
static void *finish(pthread_t t) { void *result; pthread_join(t, &result); return result; }
"""


def threaded(checked, body, *options):
    return checked(THREADS + body, "--libs=-pthread", *options)


def marked(body):
    return marked_lines(THREADS + body)


HANDING_OVER = """static int ends[2]; static sem_t posted;
static void *by_result(void *p) { return (void *)key; }
static void *by_condition(void *p) { pthread_mutex_lock(&lock); copy = key; turn = 1; pthread_cond_broadcast(&changed); pthread_mutex_unlock(&lock); return p; }
static void *after_sleep(void *p) { usleep(300000); copy = key; turn = 2; return p; }
static void *by_semaphore(void *p) { copy = key; sem_post(&posted); return p; }
static void *by_pipe(void *p) { usleep(1); write(ends[1], &key, 8); return p; }
static void *by_argument(void *p) {
    RARE_DIVIDE((uint64_t)p); // leak
    return 0; }
void isotrace_run(const uint8_t *secret) { TOUCH(); key = KEY; pthread_t t; struct timespec late;
    RARE_DIVIDE((uint64_t)finish(start(by_result, 0))); // leak
    finish(start(by_argument, (void *)key));
    t = start(by_condition, 0); pthread_mutex_lock(&lock); while (turn != 1) pthread_cond_wait(&changed, &lock); pthread_mutex_unlock(&lock);
    RARE_DIVIDE(copy); // leak
    finish(t); copy = 0; t = start(after_sleep, 0); clock_gettime(CLOCK_REALTIME, &late); sem_init(&posted, 0, 0);
    if (!sem_timedwait(&posted, &late) || turn == 2) abort();
    while (turn != 2);
    RARE_DIVIDE(copy); // leak
    finish(t); copy = 0; t = start(by_semaphore, 0); sem_wait(&posted);
    RARE_DIVIDE(copy); // leak
    finish(t); copy = 0; pipe(ends); t = start(by_pipe, 0); read(ends[0], &copy, 8);
    RARE_DIVIDE(copy); // leak
    finish(t); t = start(by_pipe, 0); if (poll(&(struct pollfd){ends[0], POLLIN}, 1, 5000) != 1) abort();
    finish(t);
}"""


def test_a_secret_is_followed_from_thread_to_thread(checked):
    result = threaded(checked, HANDING_OVER.replace("KEY", "*(uint64_t *)secret"), "--secrets=2")
    assert (finding_lines(result), result["problems"]) == (marked(HANDING_OVER), [])
    assert all(f["depends_on"] for f in result["findings"])


def test_public_values_stay_public_and_a_limit_names_the_schedule(checked):
    result = threaded(checked, HANDING_OVER.replace("KEY", "5"), "--secrets=2")
    assert result["verdict"] == "clean"
    assert limit_codes(result) >= {"one-interleaving"}
    assert "unrepeatable-traces" not in limit_codes(result)


def test_each_thread_has_registers_of_its_own(checked):
    """Both run the same code for several turns, one with a secret in each kind of register."""
    body = """static inline __attribute__((always_inline)) uint64_t hold(uint64_t x) { double d = x & 255;
    for (int i = 0; i < 50000; i++) __asm__ volatile("" : "+b"(x), "+x"(d));
    return x ^ (uint64_t)(int)d << 8; }
static void *with_secret(void *p) {
    RARE_DIVIDE(hold(*(uint64_t *)p)); // leak
    return 0; }
static void *with_public(void *p) { isotrace_declassify(&copy, 8); RARE_DIVIDE(hold(turn)); return 0; }
void isotrace_run(const uint8_t *secret) { copy = secret[15];
    pthread_t a = start(with_secret, secret), b = start(with_public, 0); finish(a); finish(b); }"""
    result = threaded(checked, body, "--secrets=2")
    assert finding_lines(result) == marked(body)
    assert result["findings"][0]["depends_on"] == [{"name": "secret", "bytes": [[0, 7]]}]


def test_a_leak_that_moves_the_schedule_is_the_only_finding_in_its_thread(checked):
    body = """static void *count(void *p) { for (int i = 0; i < 2000; i++) { pthread_mutex_lock(&lock); table[turn++ & 255]++; pthread_mutex_unlock(&lock); } return p; }
static void *look_up(void *p) { count(0);
    table[((uint8_t *)p)[1]]++; // leak
    return 0; }
void isotrace_run(const uint8_t *secret) { pthread_t a = start(count, 0), b = start(look_up, secret);
    if (secret[0] & 1) // leak
        count(0);
    finish(a); finish(b); }"""
    result = threaded(checked, body, "--secrets=4")
    assert finding_lines(result) == marked(body)
    assert {f["status"] for f in result["findings"]} == {"confirmed"}


POOL = """static sem_t asked, done;
static void *serve(void *p) { for (;;) { sem_wait(&asked);
    copy = table[INDEX] + key; // leak
    sem_post(&done); } }
void isotrace_setup(void) { sem_init(&asked, 0, 0); sem_init(&done, 0, 0); start(serve, 0); }
void isotrace_run(const uint8_t *secret) { key = secret[0]; sem_post(&asked); sem_wait(&done); isotrace_output(&copy, 8); }"""


@pytest.mark.parametrize("index", ["key", "3"])
def test_threads_of_the_set_up_serve_every_run(checked, index):
    result = threaded(checked, POOL.replace("INDEX", index), "--secrets=4")
    assert result["problems"] == []
    assert not limit_codes(result) & {"memcheck-failed", "no-native-run"}
    assert finding_lines(result) == (marked(POOL) if index == "key" else set())
    assert all(set(f["found_by"]) == {"trace", "replay", "memcheck"} for f in result["findings"])


def test_a_thread_that_nobody_waits_for_is_checked(checked):
    body = """static void *later(void *p) { usleep(1000);
    table[key]++; // leak
    pause(); return p; }
void isotrace_run(const uint8_t *secret) { key = secret[0]; start(later, 0); }"""
    result = threaded(checked, body, "--secrets=2")
    assert finding_lines(result) == marked(body)
    assert says(result["not_checked"], "still there at the end")


def test_what_a_thread_does_in_prepare_is_not_observed(checked):
    body = """static __attribute__((noipa)) void *look_up(void *p) { table[*(uint8_t *)p]++; return 0; }
void isotrace_prepare(uint8_t *secret) { finish(start(look_up, secret)); }
void isotrace_run(const uint8_t *secret) { TOUCH(); look_up(&copy); }"""
    assert threaded(checked, body, "--secrets=2")["verdict"] == "clean"


def test_a_deadlock_is_inconclusive(checked):
    body = """static void *wait(void *p) { pthread_mutex_lock(&lock); return p; }
void isotrace_run(const uint8_t *secret) { TOUCH(); wait(0); finish(start(wait, 0)); }"""
    result = threaded(checked, body)
    assert (result["verdict"], says(result["problems"], "deadlock")) == ("inconclusive", True)


def test_the_emulator_says_that_it_cannot_follow_a_thread(checked):
    result = threaded(checked, POOL.replace("INDEX", "3"), "--tracer=emulator")
    assert (result["verdict"], says(result["problems"], "thread")) == ("inconclusive", True)


@pytest.mark.parametrize("index", ["key", "3"])
def test_where_traces_cannot_be_repeated_taint_decides(checked, index):
    """The file counts the runs."""
    body = f"""#include <stdio.h>
static void *vary(void *p) {{ FILE *f = fopen("runs", "a"); fputc(0, f); for (long n = ftell(f); n--;) turn++; fclose(f); return p; }}
void isotrace_run(const uint8_t *secret) {{ TOUCH(); key = secret[0]; finish(start(vary, 0));
    table[{index}]++; // leak
}}"""
    result = threaded(checked, body)
    assert (result["problems"], "unrepeatable-traces" in limit_codes(result)) == ([], True)
    assert finding_lines(result) == (marked(body) if index == "key" else set())


def test_trace_files_hold_every_thread(tmp_path):
    source = ROOT / "tests/corpus/cases/leak_worker_lookup.c"
    secrets = ("--secret", "00" * 8, "--secret", "ff" * 8)
    done = isotrace("trace", "record", source, "--libs=-pthread", *secrets, "-o", tmp_path)
    assert done.returncode == 0, done.stderr
    done = isotrace("trace", "diff", *sorted(tmp_path.glob("*.trace")))
    assert (done.returncode, "leak_worker_lookup.c:12" in done.stdout) == (1, True)


PROGRAM = """#include <ctgrind.h>
#include <pthread.h>
static volatile unsigned char key = 1, table[256];
static void *nothing(void *p) { return p; }
static void *mark(void *p) { ct_poison((void *)&key, 1); return p; }
static void *use(void *p) { table[p ? key : 0] ^= key; return p; }
int main(int argc, char **argv) { void *(*work[])(void *) = {nothing, mark, use}; pthread_t t;
    for (int n = 0; n < 3; n++) { pthread_create(&t, 0, work[n], argv[1]); pthread_join(t, 0); } }
"""


def test_a_program_may_mark_its_secret_in_one_thread_and_use_it_in_another(tmp_path):
    (tmp_path / "test.c").write_text(PROGRAM)
    build = ["cc", "-g", "-O1", f"-I{ROOT}/harness", "-pthread", "test.c", "-o", "test"]
    subprocess.run(build, cwd=tmp_path, check=True)
    assert check(tmp_path, "--program", "./test")["verdict"] == "clean"
    done = isotrace("check", "--program", "--", "./test", "leak", cwd=tmp_path)
    assert (done.returncode, "address, confirmed   use  (test.c:6)" in done.stdout) == (1, True)

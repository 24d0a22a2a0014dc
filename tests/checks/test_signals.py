"""Taint into, through and out of signal handlers."""

import pytest

from support import finding_lines, limit_codes, marked_lines, says

HANDLERS = """#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>
static volatile uint64_t key, seen, ticks; static sigjmp_buf back; static char other_stack[1 << 16]; static int flags;
static void on(int signal, void (*handler)(int, siginfo_t *, void *)) { sigaction(signal, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags}, 0); }
#define SAVED(name) ((ucontext_t *)context)->uc_mcontext.gregs[REG_##name]
#define HANDLER(name) static void name(int signal, siginfo_t *information, void *context)
/* Holds x in rbx and y in xmm7 while the handler runs. */
#define INTERRUPT(x, y) do { long call = SYS_kill, pid = getpid(); __asm__ volatile("movq %2, %%xmm7; syscall; movq %%xmm7, %2" : "+a"(call), "+b"(x), "+d"(y) : "D"(pid), "S"(SIGUSR1) : "rcx", "r11", "xmm7", "memory"); } while (0)
"""

THROUGH = (
    HANDLERS
    + """HANDLER(clear) { __asm__ volatile("xor %%ebx, %%ebx; pxor %%xmm7, %%xmm7" : : : "rbx", "xmm7"); }
HANDLER(soil) { __asm__ volatile("movq %0, %%xmm7" : : "r"(key) : "xmm7"); }
HANDLER(read_saved) { seen = SAVED(RBX); }
HANDLER(write_saved) { SAVED(RBX) = key; }
HANDLER(leave) { seen = key; siglongjmp(back, 1); }
HANDLER(divide) {
    RARE_DIVIDE(key); // leak
    ticks++; }
static void *await_signal(void *p) { while (!ticks) usleep(10000000); return p; }
void isotrace_run(const uint8_t *secret) { TOUCH(); uint64_t x = key = KEY, y = 0; pthread_t t;
    on(SIGUSR1, clear); INTERRUPT(x, y);
    RARE_DIVIDE(x); // leak
    x = 0, y = key; sigaltstack(&(stack_t){other_stack, 0, sizeof other_stack}, 0); flags = SA_ONSTACK; on(SIGUSR1, clear); INTERRUPT(x, y);
    RARE_DIVIDE(y); // leak
    RARE_DIVIDE(x);
    y = 0; on(SIGUSR1, soil); INTERRUPT(x, y);
    RARE_DIVIDE(y);
    x = key; on(SIGUSR1, read_saved); INTERRUPT(x, y);
    RARE_DIVIDE(seen); // leak
    x = 0; INTERRUPT(x, y);
    RARE_DIVIDE(seen);
    on(SIGUSR1, write_saved); INTERRUPT(x, y);
    RARE_DIVIDE(x); // leak
    on(SIGUSR1, leave); if (!sigsetjmp(back, 1)) raise(SIGUSR1);
    RARE_DIVIDE(seen); // leak
    flags = 0; on(SIGUSR1, divide); pthread_create(&t, 0, await_signal, 0); sched_yield(); pthread_kill(t, SIGUSR1); pthread_join(t, 0);
}"""
)


@pytest.mark.parametrize("key", ["*(uint64_t *)secret", "5"])
def test_taint_passes_handlers_as_the_values_do(checked, key):
    result = checked(THROUGH.replace("KEY", key), "--libs=-pthread", "--secrets=2")
    assert result["problems"] == []
    assert finding_lines(result) == (set() if key == "5" else marked_lines(THROUGH))
    assert not limit_codes(result) & {"unrepeatable-traces", "signal-timing"}


@pytest.mark.parametrize("key", ["*(uint64_t *)secret", "5"])
def test_a_timer_may_interrupt_anywhere_and_is_no_leak(checked, key):
    body = f"""{HANDLERS}HANDLER(tick) {{ ticks++; }}
void isotrace_run(const uint8_t *secret) {{ TOUCH(); uint64_t x = {key};
    on(SIGALRM, tick); setitimer(ITIMER_REAL, &(struct itimerval){{{{0, 2000}}, {{0, 2000}}}}, 0);
    while (ticks < 3) __asm__ volatile("" : "+r"(x));
    setitimer(ITIMER_REAL, &(struct itimerval){{0}}, 0);
    RARE_DIVIDE(x); // leak
}}"""
    result = checked(body, "--secrets=2")
    assert (result["problems"], "signal-timing" in limit_codes(result)) == ([], True)
    assert finding_lines(result) == (set() if key == "5" else marked_lines(body))


@pytest.mark.parametrize(
    ("cause", "tracer", "problem"),
    [("*(volatile int *)8 = 0", "valgrind", "SIGSEGV"), ("raise(SIGSEGV)", "emulator", "handler")],
)
def test_a_handler_that_is_not_followed_is_inconclusive(checked, cause, tracer, problem):
    body = f"""{HANDLERS}HANDLER(leave) {{ siglongjmp(back, 1); }}
void isotrace_run(const uint8_t *secret) {{ TOUCH(); on(SIGSEGV, leave); if (!sigsetjmp(back, 1)) {cause}; }}"""
    result = checked(body, f"--tracer={tracer}")
    assert (result["verdict"], says(result["problems"], problem)) == ("inconclusive", True)


# A leak behind any of these would be missed if the recorder answered otherwise than Linux.
AS_ON_LINUX = r"""#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/socket.h>
#define SO(fact) if (!(fact)) { write(2, #fact, sizeof #fact - 1); abort(); }
static pthread_t first; static sem_t posted; static volatile int handled_by, code, sender; static int ends[2];
HANDLER(note) { ticks++; handled_by = gettid(), code = information->si_code, sender = information->si_pid; }
static void *nudge(void *signal) { usleep(20000); pthread_kill(first, (long)signal); usleep(20000); sem_post(&posted); return 0; }
static void *spin(void *p) { kill(getpid(), SIGUSR1); while (!ticks); return p; }
static void *work(void *p) { for (int i = 0; i < 3000; i++) __builtin_ia32_pause(); sem_post(&posted); return p; }
static void *doze(void *p) { usleep(100); ticks = 1; sleep(100); return p; }
#define WITH(job, given, facts) do { pthread_t t; ticks = 0; sem_init(&posted, 0, 0); pthread_create(&t, 0, job, (void *)given); facts; pthread_join(t, 0); } while (0)
void isotrace_run(const uint8_t *secret) { TOUCH(); first = pthread_self(); sigset_t one, none; struct timespec late; int got; char byte;
    sigemptyset(&none); one = none; sigaddset(&one, SIGRTMIN); socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    on(SIGUSR1, note); on(SIGRTMIN, note); signal(SIGHUP, SIG_IGN); flags = SA_RESTART; on(SIGUSR2, note);
    raise(SIGUSR1); SO(sender == getpid() && code == SI_TKILL && handled_by == getpid())
    WITH(nudge, SIGUSR2, SO(sem_wait(&posted) == 0 && ticks == 1));
    WITH(nudge, SIGUSR1, SO(read(ends[0], &byte, 1) < 0 && errno == EINTR));
    WITH(nudge, SIGHUP, SO(usleep(60000) == 0));
    WITH(spin, 0, while (!ticks) usleep(1000); SO(handled_by == getpid() && code == SI_USER));
    clock_gettime(CLOCK_REALTIME, &late); late.tv_sec += 2; WITH(work, 0, SO(sem_timedwait(&posted, &late) == 0));
    WITH(doze, 0, while (!ticks) sched_yield(); pthread_cancel(t));
    sigprocmask(SIG_BLOCK, &one, 0);
    WITH(nudge, (long)SIGRTMIN, SO(ppoll(0, 0, 0, &none) < 0 && ticks == 1));
    WITH(nudge, (long)SIGRTMIN, SO(!sigwait(&one, &got) && got == SIGRTMIN && !ticks));
    raise(SIGRTMIN); raise(SIGRTMIN); sigpending(&none); SO(sigismember(&none, SIGRTMIN))
    sigprocmask(SIG_UNBLOCK, &one, 0); SO(ticks == 2)
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 2000}, sizeof(struct timeval));
    SO(read(ends[0], &byte, 1) < 0 && errno == EAGAIN)
}"""


def test_signals_and_timeouts_behave_as_on_linux(checked):
    result = checked(HANDLERS + AS_ON_LINUX, "--libs=-pthread", "--checks=trace", "--secrets=2")
    assert (result["verdict"], result["problems"]) == ("clean", [])


def test_a_handler_that_writes_a_saved_vector_is_inconclusive(checked):
    body = f"""{HANDLERS}HANDLER(write_saved) {{ ((ucontext_t *)context)->uc_mcontext.fpregs->_xmm[5].element[0] = key; }}
void isotrace_run(const uint8_t *secret) {{ key = secret[0]; on(SIGUSR1, write_saved); raise(SIGUSR1); }}"""
    result = checked(body)
    assert (result["verdict"], says(result["problems"], "its context")) == ("inconclusive", True)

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

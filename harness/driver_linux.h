/* What driver.c asks of the system, with a C library. bare/driver_bare.h does without one. */
#ifndef ISOTRACE_DRIVER_LINUX_H
#define ISOTRACE_DRIVER_LINUX_H

#include "raw_syscall.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

pid_t _Fork(void); /* NOLINT: older C libraries lack it */
#pragma weak _Fork

#define USER_SPACE   (0x7ffffffff000 & UINTPTR_MAX)
#define KEEP_ON_FORK 19
#define TIMER_COUNT  3

static struct itimerval timers[TIMER_COUNT];

static inline _Noreturn void system_exit(int status)
{
    _exit(status);
}

static inline _Noreturn void system_fail(const char *message)
{
    dprintf(STDERR_FILENO, "%s", message);
    _exit(2);
}

static inline _Noreturn void fail_with_errno(const char *what)
{
    perror(what);
    _exit(2);
}

static inline void system_start(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* a run that hangs must not outlive isotrace */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

static inline int system_create(const char *path)
{
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0)
        fail_with_errno(path);
    return file;
}

static inline void system_flush(void)
{
    (void)fflush(NULL);
}

/* A run starts from this state, so it gets what a fork would take from it. */
static inline void system_prepare_forks(void)
{
    static const struct itimerval stopped;
    (void)signal(SIGCHLD, SIG_DFL);
    RAW_SYSCALL(SYS_madvise, 0, USER_SPACE, KEEP_ON_FORK);
    for (int n = 0; n < TIMER_COUNT; n++)
        RAW_SYSCALL(SYS_setitimer, n, (uintptr_t)&stopped, (uintptr_t)&timers[n]);
}

/* Not fork(), whose handlers would run code of the target's that nobody records. */
static inline int system_fork(void)
{
    pid_t child = _Fork ? _Fork() : (pid_t)RAW_SYSCALL(SYS_clone, SIGCHLD);
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (int n = 0; n < TIMER_COUNT; n++)
            RAW_SYSCALL(SYS_setitimer, n, (uintptr_t)&timers[n]);
    }
    return child;
}

/* Returns the status as waitpid gives it. */
static inline int system_wait(int child)
{
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child)
        fail_with_errno("fork");
    return status;
}

#endif

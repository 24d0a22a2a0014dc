/* What driver.c asks of the system, on bare metal: see driver_linux.h. It starts the program too.
 */
#ifndef ISOTRACE_DRIVER_BARE_H
#define ISOTRACE_DRIVER_BARE_H

#include "include/stdlib.h"
#include "include/string.h"
#include "system_calls.h"

#include <stdbool.h>

enum { SIGKILL = 9, SIGCHLD = 17, PR_SET_PDEATHSIG = 1, AT_FDCWD = -100, CREATE_TO_WRITE = 0101 };

typedef void (*constructor)(void);
extern const constructor __init_array_start[], __init_array_end[];

static char **environment;

static inline _Noreturn void system_exit(int status)
{
    for (;;)
        RAW_SYSCALL(SYS_exit_group, status);
}

static inline _Noreturn void system_fail(const char *message)
{
    RAW_SYSCALL(SYS_write, 2, (uintptr_t)message, strlen(message));
    system_exit(2);
}

static inline void system_start(void)
{
    RAW_SYSCALL(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
}

static inline int system_create(const char *path)
{
    int file = (int)RAW_SYSCALL(SYS_openat, AT_FDCWD, (uintptr_t)path, CREATE_TO_WRITE, 0600);
    if (file < 0)
        system_fail("cannot create a file for the run\n");
    return file;
}

static inline void system_flush(void)
{
}

static inline void system_prepare_forks(void)
{
}

static inline int system_fork(void)
{
    int child = (int)RAW_SYSCALL(SYS_clone, SIGCHLD);
    if (child == 0)
        system_start();
    return child;
}

static inline int system_wait(int child)
{
    int status = 0;
    if (child < 0 || RAW_SYSCALL(SYS_wait4, child, (uintptr_t)&status) != child)
        system_fail("cannot fork\n");
    return status;
}

static inline char *stpcpy(char *to, const char *from)
{
    size_t length = strlen(from);
    return (char *)memcpy(to, from, length + 1) + length;
}

static inline char *getenv(const char *name)
{
    size_t length = strlen(name);
    for (char **entry = environment; *entry; entry++)
        if (strlen(*entry) > length && !memcmp(*entry, name, length) && (*entry)[length] == '=')
            return *entry + length + 1;
    return NULL;
}

int main(void);

/* `stack` holds the count of the arguments, those, and the environment. */
_Noreturn void isotrace_start(uintptr_t *stack)
{
    environment = (char **)(stack + stack[0] + 2);
    for (const constructor *each = __init_array_start; each < __init_array_end; each++)
        (*each)();
    system_exit(main());
}

__asm__(".pushsection .text; .globl _start; .balign 4; .type _start, %function;"
#if defined(__riscv)
        ".weak __global_pointer$; _start: .option push; .option norelax;"
        "la gp, __global_pointer$; .option pop; mv a0, sp; call isotrace_start;"
#elif defined(__aarch64__)
        "_start: mov x0, sp; bl isotrace_start;"
#else
        "_start: mov r0, sp; bl isotrace_start;"
#endif
        ".size _start, . - _start; .popsection");

#endif

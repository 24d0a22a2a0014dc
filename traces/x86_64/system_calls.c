/* The system calls of x86-64 Linux, by its numbers and with the sizes of its structures. */
#define _GNU_SOURCE
#include "traces/system_calls.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

/* Older kernel headers lack these. */
enum {
    CALL_RSEQ = 334,
    CALL_CLOSE_RANGE = 436,
    CALL_FACCESSAT2 = 439,
    CALL_MEMFD_SECRET = 447,
    PRCTL_SET_VMA = 0x53564d41,
};

/* clang-format off */
#define NONE         {ROLE_UNUSED, 0}
#define INT          {ROLE_INT, 0}
#define LONG         {ROLE_LONG, 0}
#define PATH         {ROLE_PATH, 0}
#define IN(size)     {ROLE_OBEYED, size}
#define OUT(size)    {ROLE_ANSWER, size}
#define OUT_EACH(size) {ROLE_ANSWERS, size}
#define AS(role)     {ROLE_##role, 0}
#define PEER_IN      AS(OBEYED_NEXT), INT
#define PEER_OUT     AS(ANSWER_SIZED), IN(4)
#define TAKES(...)   {{__VA_ARGS__}}

static const struct signature signatures[] = {
    /* Data */
    [SYS_read] = TAKES(INT, AS(RECEIVED), LONG),
    [SYS_pread64] = TAKES(INT, AS(RECEIVED), LONG, LONG),
    [SYS_readv] = TAKES(INT, AS(RECEIVED_VECTOR), INT),
    [SYS_preadv] = TAKES(INT, AS(RECEIVED_VECTOR), INT, LONG),
    [SYS_preadv2] = TAKES(INT, AS(RECEIVED_VECTOR), INT, LONG, NONE, INT),
    [SYS_recvfrom] = TAKES(INT, AS(RECEIVED), LONG, INT, PEER_OUT),
    [SYS_recvmsg] = TAKES(INT, AS(RECEIVED_MESSAGE), INT),
    [SYS_write] = TAKES(INT, AS(SENT), LONG),
    [SYS_pwrite64] = TAKES(INT, AS(SENT), LONG, LONG),
    [SYS_writev] = TAKES(INT, AS(SENT_VECTOR), INT),
    [SYS_pwritev] = TAKES(INT, AS(SENT_VECTOR), INT, LONG),
    [SYS_pwritev2] = TAKES(INT, AS(SENT_VECTOR), INT, LONG, NONE, INT),
    [SYS_sendto] = TAKES(INT, AS(SENT), LONG, INT, PEER_IN),
    [SYS_sendmsg] = TAKES(INT, AS(SENT_MESSAGE), INT),

    /* Files */
    [SYS_open] = TAKES(PATH, INT, INT),
    [SYS_openat] = TAKES(INT, PATH, INT, INT),
    [SYS_creat] = TAKES(PATH, INT),
    [SYS_close] = TAKES(INT),
    [CALL_CLOSE_RANGE] = TAKES(INT, INT, INT),
    [SYS_dup] = TAKES(INT),
    [SYS_dup2] = TAKES(INT, INT),
    [SYS_dup3] = TAKES(INT, INT, INT),
    [SYS_pipe] = TAKES(OUT(8)),
    [SYS_pipe2] = TAKES(OUT(8), INT),
    [SYS_eventfd2] = TAKES(INT, INT),
    [SYS_memfd_create] = TAKES(PATH, INT),
    [CALL_MEMFD_SECRET] = TAKES(INT),
    [SYS_lseek] = TAKES(INT, LONG, INT),
    [SYS_flock] = TAKES(INT, INT),
    [SYS_fsync] = TAKES(INT),
    [SYS_fdatasync] = TAKES(INT),
    [SYS_fadvise64] = TAKES(INT, LONG, LONG, INT),
    [SYS_fallocate] = TAKES(INT, INT, LONG, LONG),
    [SYS_truncate] = TAKES(PATH, LONG),
    [SYS_ftruncate] = TAKES(INT, LONG),
    [SYS_stat] = TAKES(PATH, OUT(144)),
    [SYS_lstat] = TAKES(PATH, OUT(144)),
    [SYS_fstat] = TAKES(INT, OUT(144)),
    [SYS_newfstatat] = TAKES(INT, PATH, OUT(144), INT),
    [SYS_statx] = TAKES(INT, PATH, INT, INT, OUT(256)),
    [SYS_statfs] = TAKES(PATH, OUT(120)),
    [SYS_fstatfs] = TAKES(INT, OUT(120)),
    [SYS_access] = TAKES(PATH, INT),
    [SYS_faccessat] = TAKES(INT, PATH, INT),
    [CALL_FACCESSAT2] = TAKES(INT, PATH, INT, INT),
    [SYS_readlink] = TAKES(PATH, OUT_EACH(1), INT),
    [SYS_readlinkat] = TAKES(INT, PATH, OUT_EACH(1), INT),
    [SYS_getcwd] = TAKES(OUT_EACH(1), LONG),
    [SYS_getdents64] = TAKES(INT, OUT_EACH(1), INT),
    [SYS_chdir] = TAKES(PATH),
    [SYS_fchdir] = TAKES(INT),
    [SYS_mkdir] = TAKES(PATH, INT),
    [SYS_mkdirat] = TAKES(INT, PATH, INT),
    [SYS_rmdir] = TAKES(PATH),
    [SYS_unlink] = TAKES(PATH),
    [SYS_unlinkat] = TAKES(INT, PATH, INT),
    [SYS_rename] = TAKES(PATH, PATH),
    [SYS_renameat] = TAKES(INT, PATH, INT, PATH),
    [SYS_renameat2] = TAKES(INT, PATH, INT, PATH, INT),
    [SYS_link] = TAKES(PATH, PATH),
    [SYS_symlink] = TAKES(PATH, PATH),
    [SYS_chmod] = TAKES(PATH, INT),
    [SYS_fchmod] = TAKES(INT, INT),
    [SYS_fchown] = TAKES(INT, INT, INT),
    [SYS_umask] = TAKES(INT),

    /* Sockets, and waiting */
    [SYS_socket] = TAKES(INT, INT, INT),
    [SYS_socketpair] = TAKES(INT, INT, INT, OUT(8)),
    [SYS_bind] = TAKES(INT, PEER_IN),
    [SYS_connect] = TAKES(INT, PEER_IN),
    [SYS_listen] = TAKES(INT, INT),
    [SYS_accept] = TAKES(INT, PEER_OUT),
    [SYS_accept4] = TAKES(INT, PEER_OUT, INT),
    [SYS_getsockname] = TAKES(INT, PEER_OUT),
    [SYS_getpeername] = TAKES(INT, PEER_OUT),
    [SYS_setsockopt] = TAKES(INT, INT, INT, AS(KEPT_NEXT), INT),
    [SYS_getsockopt] = TAKES(INT, INT, INT, AS(RETURNED_SIZED), IN(4)),
    [SYS_shutdown] = TAKES(INT, INT),
    [SYS_poll] = TAKES(AS(POLLS), INT, INT),
    [SYS_ppoll] = TAKES(AS(POLLS), INT, IN(16), IN(8)),
    [SYS_epoll_create1] = TAKES(INT),
    [SYS_epoll_ctl] = TAKES(INT, INT, INT, IN(12)),
    [SYS_epoll_wait] = TAKES(INT, OUT_EACH(12), INT, INT),
    [SYS_epoll_pwait] = TAKES(INT, OUT_EACH(12), INT, INT, IN(8)),
    [SYS_nanosleep] = TAKES(IN(16), LONG),
    [SYS_clock_nanosleep] = TAKES(INT, INT, IN(16), LONG),
    [SYS_sched_yield] = TAKES(NONE),
    [SYS_pause] = TAKES(NONE),

    /* Memory; mappings.c follows what they do to it */
    [SYS_brk] = TAKES(LONG),
    [SYS_mmap] = TAKES(LONG, LONG, INT, INT, INT, LONG),
    [SYS_munmap] = TAKES(LONG, LONG),
    [SYS_mremap] = TAKES(LONG, LONG, LONG, INT, LONG),
    [SYS_mprotect] = TAKES(LONG, LONG, INT),
    [SYS_madvise] = TAKES(LONG, LONG, INT),
    [SYS_msync] = TAKES(LONG, LONG, INT),
    [SYS_mlock] = TAKES(LONG, LONG),
    [SYS_mlock2] = TAKES(LONG, LONG, INT),
    [SYS_munlock] = TAKES(LONG, LONG),
    [SYS_mlockall] = TAKES(INT),
    [SYS_munlockall] = TAKES(NONE),
    [SYS_membarrier] = TAKES(INT, INT),

    /* outside_world.c replaces their answers */
    [SYS_getrandom] = TAKES(LONG, LONG, INT),
    [SYS_clock_gettime] = TAKES(INT, LONG),
    [SYS_gettimeofday] = TAKES(LONG, OUT(8)),
    [SYS_time] = TAKES(LONG),
    [SYS_getpid] = TAKES(NONE),

    /* The process */
    [SYS_getppid] = TAKES(NONE),
    [SYS_gettid] = TAKES(NONE),
    [SYS_getpgrp] = TAKES(NONE),
    [SYS_getpgid] = TAKES(INT),
    [SYS_getsid] = TAKES(INT),
    [SYS_getuid] = TAKES(NONE),
    [SYS_geteuid] = TAKES(NONE),
    [SYS_getgid] = TAKES(NONE),
    [SYS_getegid] = TAKES(NONE),
    [SYS_getresuid] = TAKES(OUT(4), OUT(4), OUT(4)),
    [SYS_getresgid] = TAKES(OUT(4), OUT(4), OUT(4)),
    [SYS_getpriority] = TAKES(INT, INT),
    [SYS_setpriority] = TAKES(INT, INT, INT),
    [SYS_getcpu] = TAKES(OUT(4), OUT(4)),
    [SYS_sched_getaffinity] = TAKES(INT, INT, OUT_EACH(1)),
    [SYS_sched_setaffinity] = TAKES(INT, INT, IN(8)),
    [SYS_sched_getparam] = TAKES(INT, OUT(4)),
    [SYS_sched_getscheduler] = TAKES(INT),
    [SYS_sched_get_priority_min] = TAKES(INT),
    [SYS_sched_get_priority_max] = TAKES(INT),
    [SYS_uname] = TAKES(OUT(390)),
    [SYS_sysinfo] = TAKES(OUT(112)),
    [SYS_times] = TAKES(OUT(32)),
    [SYS_getrusage] = TAKES(INT, OUT(144)),
    [SYS_clock_getres] = TAKES(INT, OUT(16)),
    [SYS_getrlimit] = TAKES(INT, OUT(16)),
    [SYS_setrlimit] = TAKES(INT, IN(16)),
    [SYS_prlimit64] = TAKES(INT, INT, IN(16), OUT(16)),
    [SYS_arch_prctl] = TAKES(INT, LONG),
    [SYS_set_tid_address] = TAKES(LONG),
    [SYS_set_robust_list] = TAKES(LONG, LONG),
    [CALL_RSEQ] = TAKES(LONG, INT, INT, INT),
    [SYS_exit] = TAKES(NONE),
    [SYS_exit_group] = TAKES(NONE),

    /* Signals */
    [SYS_rt_sigaction] = TAKES(INT, IN(32), OUT(32)),
    [SYS_rt_sigprocmask] = TAKES(INT, IN(8), OUT(8)),
    [SYS_rt_sigpending] = TAKES(OUT(8)),
    [SYS_rt_sigsuspend] = TAKES(IN(8)),
    [SYS_rt_sigtimedwait] = TAKES(IN(8), OUT(128), IN(16)),
    [SYS_rt_sigreturn] = TAKES(NONE),
    [SYS_sigaltstack] = TAKES({ROLE_OBEYED_PADDED, 12}, OUT(24)),
    [SYS_alarm] = TAKES(INT),
    [SYS_setitimer] = TAKES(INT, IN(32), OUT(32)),
    [SYS_kill] = TAKES(INT, INT),
    [SYS_tkill] = TAKES(INT, INT),
    [SYS_tgkill] = TAKES(INT, INT, INT),

    /* Other tasks; kernel.c lets the kernel start them only while there is no secret */
    [SYS_clone] = TAKES(NONE),
    [CALL_CLONE3] = TAKES(NONE),
    [SYS_fork] = TAKES(NONE),
    [SYS_vfork] = TAKES(NONE),
    [SYS_wait4] = TAKES(INT, {ROLE_RETURNED, 4}, INT, LONG),
};

/* Calls whose further arguments depend on a command. */
static const struct {
    uint16_t number;
    uint32_t command;
    struct signature signature;
} commands[] = {
    {SYS_fcntl, F_DUPFD, TAKES(INT, INT, INT)},
    {SYS_fcntl, F_DUPFD_CLOEXEC, TAKES(INT, INT, INT)},
    {SYS_fcntl, F_GETFD, TAKES(INT, INT)},
    {SYS_fcntl, F_SETFD, TAKES(INT, INT, INT)},
    {SYS_fcntl, F_GETFL, TAKES(INT, INT)},
    {SYS_fcntl, F_SETFL, TAKES(INT, INT, INT)},
    {SYS_fcntl, F_GETLK, TAKES(INT, INT, {ROLE_OBEYED_PADDED, 4})},
    {SYS_fcntl, F_SETLK, TAKES(INT, INT, {ROLE_OBEYED_PADDED, 4})},
    {SYS_fcntl, F_SETLKW, TAKES(INT, INT, {ROLE_OBEYED_PADDED, 4})},
    {SYS_fcntl, F_GET_SEALS, TAKES(INT, INT)},
    {SYS_fcntl, F_ADD_SEALS, TAKES(INT, INT, INT)},
    {SYS_fcntl, F_GETPIPE_SZ, TAKES(INT, INT)},
    {SYS_fcntl, F_SETPIPE_SZ, TAKES(INT, INT, INT)},
    {SYS_ioctl, TCGETS, TAKES(INT, INT, OUT(36))},
    {SYS_ioctl, 0x802c542a /* TCGETS2 */, TAKES(INT, INT, OUT(44))},
    {SYS_ioctl, TIOCGWINSZ, TAKES(INT, INT, OUT(8))},
    {SYS_ioctl, FIONREAD, TAKES(INT, INT, OUT(4))},
    {SYS_ioctl, FIONBIO, TAKES(INT, INT, IN(4))},
    {SYS_ioctl, FIOCLEX, TAKES(INT, INT)},
    {SYS_ioctl, 0x80045200 /* RNDGETENTCNT */, TAKES(INT, INT, OUT(4))},
    {SYS_futex, FUTEX_WAKE, TAKES(LONG, INT, INT)},
    {SYS_futex, FUTEX_WAKE_BITSET, TAKES(LONG, INT, INT, NONE, NONE, INT)},
    {SYS_futex, FUTEX_REQUEUE, TAKES(LONG, INT, INT, INT, LONG)},
    {SYS_futex, FUTEX_CMP_REQUEUE, TAKES(IN(4), INT, INT, INT, LONG, INT)},
    {SYS_futex, FUTEX_WAIT, TAKES(IN(4), INT, INT, IN(16))},
    {SYS_futex, FUTEX_WAIT_BITSET, TAKES(IN(4), INT, INT, IN(16), NONE, INT)},
    {SYS_prctl, PR_SET_PDEATHSIG, TAKES(INT, INT)},
    {SYS_prctl, PR_GET_DUMPABLE, TAKES(INT)},
    {SYS_prctl, PR_SET_DUMPABLE, TAKES(INT, INT)},
    {SYS_prctl, PR_GET_NAME, TAKES(INT, OUT(16))},
    {SYS_prctl, PR_SET_NAME, TAKES(INT, PATH)},
    {SYS_prctl, PR_CAPBSET_READ, TAKES(INT, INT)},
    {SYS_prctl, PR_SET_NO_NEW_PRIVS, TAKES(INT, INT)},
    {SYS_prctl, PR_GET_SPECULATION_CTRL, TAKES(INT, INT)},
    {SYS_prctl, PR_SET_SPECULATION_CTRL, TAKES(INT, INT, INT)},
    {SYS_prctl, PRCTL_SET_VMA, TAKES(INT, INT, LONG, LONG, PATH)},
};
/* clang-format on */

static struct signature listed_signature(uint64_t number, const uint64_t arguments[6])
{
    uint32_t command = (uint32_t)arguments[number != SYS_prctl];
    if (number == SYS_futex)
        command &= FUTEX_CMD_MASK;
    for (unsigned n = 0; n < sizeof commands / sizeof *commands; n++)
        if (commands[n].number == number && commands[n].command == command)
            return commands[n].signature;
    return number < sizeof signatures / sizeof *signatures ? signatures[number]
                                                           : (struct signature){0};
}

bool signature_of(uint64_t number, const uint64_t arguments[6], struct signature *signature)
{
    *signature = listed_signature(number, arguments);
    switch (number) {
    case SYS_open:
    case SYS_openat: {
        unsigned flags_at = number == SYS_open ? 1 : 2;
        if (!(arguments[flags_at] & (O_CREAT | (O_TMPFILE & ~O_DIRECTORY))))
            signature->arguments[flags_at + 1].role = ROLE_UNUSED;
        return true;
    }
    case SYS_clone:
        if (arguments[0] & CLONE_THREAD)
            *signature = (struct signature)TAKES(LONG, LONG, NONE, NONE, NONE);
        if (arguments[0] & CLONE_PARENT_SETTID)
            signature->arguments[2].role = ROLE_LONG;
        if (arguments[0] & CLONE_THREAD &&
            arguments[0] & (CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID))
            signature->arguments[3].role = ROLE_LONG;
        if (arguments[0] & CLONE_SETTLS)
            signature->arguments[4].role = ROLE_LONG;
        return true;
    case SYS_mremap:
        if (!(arguments[3] & MREMAP_FIXED))
            signature->arguments[4].role = ROLE_UNUSED;
        /* Either of these would make a second view of the same pages. */
        return arguments[1] != 0 && !(arguments[3] & ~(uint64_t)(MREMAP_MAYMOVE | MREMAP_FIXED));
    case SYS_recvfrom:
    case SYS_recvmsg: /* with this flag the result does not count the bytes written */
        return !(arguments[number == SYS_recvfrom ? 3 : 2] & MSG_TRUNC);
    default:
        return signature->arguments[0].role != 0;
    }
}

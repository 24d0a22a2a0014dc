"""Taint through the kernel: each way is followed, or the result is inconclusive."""

import pytest

from support import finding_lines, limit_codes, marked_lines, says

HEADERS = """
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
static int file, ends[2]; static uint64_t key, copy;
static void *view(int flags) { return mmap(0, 4096, PROT_READ | PROT_WRITE, flags, file, 0); }
static void open_all(void) { file = memfd_create("", 0); if (ftruncate(file, 4096) || socketpair(AF_UNIX, SOCK_STREAM, 0, ends)) abort(); }
"""

# Each carries `key` to `copy`.
CARRIERS = {
    "message": "sendmsg(ends[0], &(struct msghdr){.msg_iov = &(struct iovec){&key, 8}, .msg_iovlen = 1}, 0);"
    "recvmsg(ends[1], &(struct msghdr){.msg_iov = &(struct iovec){&copy, 8}, .msg_iovlen = 1}, 0);",
    "vector": "pwritev(file, &(struct iovec){&key, 8}, 1, 0); preadv(file, &(struct iovec){&copy, 8}, 1, 0);",
    "two views": "volatile uint64_t *a = view(MAP_SHARED), *b = view(MAP_SHARED); *a = key; copy = *b;",
    "view and read": "*(volatile uint64_t *)view(MAP_SHARED) = key; pread(file, &copy, 8, 0);",
    "write and private view": "volatile uint64_t *a = view(MAP_PRIVATE); write(file, &key, 8); copy = *a;",
    "moved view": "volatile uint64_t *a = view(MAP_SHARED), *b = mremap(view(MAP_SHARED), 4096, 1 << 20, MREMAP_MAYMOVE); *a = key; copy = *b;",
    "offset": "lseek(file, key & 1023, SEEK_SET); copy = lseek(file, 0, SEEK_CUR);",
    "size": "struct stat s; ftruncate(file, key & 1023); fstat(file, &s); copy = s.st_size;",
    "name": "uint64_t n[2] = {key & 0x0f | 0x40}; prctl(PR_SET_NAME, n); prctl(PR_GET_NAME, n); copy = n[0];",
}
CARRYING = (
    HEADERS
    + """void isotrace_prepare(uint8_t *secret) { open_all(); %s; %s }
void isotrace_run(const uint8_t *secret) { TOUCH();
    RARE_DIVIDE(copy); // leak
}"""
)


@pytest.mark.parametrize("name", CARRIERS)
def test_a_secret_is_followed_through_the_kernel(checked, name):
    tracer = ("--tracer=valgrind", "--tracer=emulator")[list(CARRIERS).index(name) % 2]
    result = checked(CARRYING % ("memcpy(&key, secret, 8)", CARRIERS[name]), tracer, "--secrets=2")
    assert finding_lines(result) == marked_lines(CARRYING)
    assert "kernel-data" in limit_codes(result)


def test_public_data_stays_public_in_the_kernel(checked, tracer):
    carriers = "".join(f"{{ {code} }}" for code in CARRIERS.values())
    assert checked(CARRYING % ("key = 5", carriers), tracer)["verdict"] == "clean"


def test_what_the_kernel_obeys_is_an_operand_and_its_answers_are_public(checked, tracer):
    body = (
        HEADERS
        + """void isotrace_run(const uint8_t *secret) { char text[160]; memcpy(text, secret, 16); open_all();
    write(file, secret, 16); isotrace_keep(text, 16);
    sched_getaffinity(0, 128, (void *)text); RARE_BRANCH(text[0]); memcpy(text, secret, 16);
    getcwd(text, 160); RARE_BRANCH(text[0]); memcpy(text, secret, 16);
    fstat(file, (void *)text); RARE_BRANCH(text[0]); memcpy(text, secret, 16);
    struct flock *lock = (void *)text; lock->l_type = F_UNLCK, lock->l_whence = lock->l_start = lock->l_len = 0; fcntl(file, F_SETLK, lock);
    text[0] = 'a' + !HASH(secret[0]), text[1] = 0; syscall(SYS_access, text, 0); // leak
}"""
    )
    result = checked(body, tracer, "--secrets=2")
    assert finding_lines(result) == marked_lines(body)


WORK = "static void *work(void *p) { return p; } static void in_thread(void) { pthread_t t; pthread_create(&t, 0, work, 0); pthread_join(t, 0); }"
HANDLER = "static sigjmp_buf back; static void leave(int n) { siglongjmp(back, 1); } static void interrupt(void) { signal(SIGWINCH, leave); if (!sigsetjmp(back, 1)) raise(SIGWINCH); }"
STAGES = (
    HEADERS
    + WORK
    + HANDLER
    + """
__attribute__((constructor)) static void start(void) { %(start)s; }
void isotrace_setup(void) { %(setup)s; }
void isotrace_prepare(uint8_t *secret) { %(prepare)s; }
void isotrace_run(const uint8_t *secret) { TOUCH(); %(run)s; }"""
)


def at(**stages):
    return STAGES % (dict.fromkeys(("start", "setup", "prepare", "run"), "") | stages)


@pytest.mark.parametrize(
    ("stages", "cause"),
    [
        ({"start": "syscall(SYS_io_setup, 0, 0)"}, "not modelled: io_setup"),
        ({"setup": "syscall(SYS_shmat, -1, 0, 0)"}, "not modelled: shmat"),
        ({"prepare": "open_all(); vmsplice(file, 0, 0, 0)"}, "not modelled: vmsplice"),
        ({"run": "prctl(PR_GET_TIMERSLACK)"}, "not modelled: prctl"),
        ({"setup": 'open("/proc/self/mem", O_RDONLY)'}, "memory as a file"),
        ({"setup": "mremap(mmap(0, 4096, 3, MAP_SHARED | MAP_ANONYMOUS, -1, 0), 0, 4096, 1)"}, "mremap"),
        ({"prepare": "if (!fork()) _exit(0)"}, "starts a process"),
        ({"setup": "if (!fork()) _exit(0)"}, "beside another process"),
        ({"prepare": 'read(open("/dev/zero", 0), &key, *secret & 7)'}, "a secret length"),
        ({"run": "isotrace_keep(&key, -1)"}, "negative length"),
    ],
)  # fmt: skip
def test_what_is_not_modelled_is_inconclusive(checked, tracer, stages, cause):
    result = checked(at(**stages), tracer, "--libs=-pthread")
    assert (result["verdict"], says(result["problems"], cause)) == ("inconclusive", True)


def test_other_tasks_may_come_and_go_before_there_is_a_secret(checked):
    setup = 'in_thread(); interrupt(); system("true"); isotrace_classify(&key, 8)'
    assert checked(at(setup=setup), "--libs=-pthread")["verdict"] == "clean"

/* The system calls that start, block, wake and end threads, as Linux answers them. */
#define _GNU_SOURCE
#include "schedule.h"
#include "traces/recorder_internal.h"
#include "traces/system_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/socket.h>
#include <time.h>

/* Above the kernel's largest id and the process id that outside_world.c makes up. */
#define FIRST_THREAD_ID 0x510000
#define SECOND          1000000000ULL
#define LAST_SIGNAL     64

#define SHARED_BY_THREADS (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD)
#define CHOSEN_BY_THREADS                                                                          \
    (CLONE_SYSVSEM | CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_SETTID |                     \
     CLONE_CHILD_CLEARTID | CLONE_DETACHED)

static int32_t id_of(const struct thread *thread)
{
    return FIRST_THREAD_ID + (int32_t)(thread - threads);
}

static bool is_made_up(uint64_t id)
{
    return (uint32_t)id - FIRST_THREAD_ID < MAX_THREADS;
}

static void write_id(uint64_t address, int32_t id)
{
    if (engine_write(address, &id, sizeof id))
        recorder_mark(MARKER_KERNEL_ANSWER, address, sizeof id, 0);
}

static int64_t start_thread(const uint64_t arguments[6])
{
    uint64_t flags = arguments[0];
    if ((flags & ~(uint64_t)CHOSEN_BY_THREADS) != SHARED_BY_THREADS || !arguments[1])
        recorder_refuse("system-call", SYS_clone);
    struct thread *thread = schedule_new_thread();
    engine_copy_thread(thread - threads, arguments[1], flags & CLONE_SETTLS ? &arguments[4] : NULL);
    recorder_mark(MARKER_NEW_THREAD, thread - threads, 0, 0);
    if (flags & CLONE_PARENT_SETTID)
        write_id(arguments[2], id_of(thread));
    if (flags & CLONE_CHILD_SETTID)
        write_id(arguments[3], id_of(thread));
    thread->id_address = flags & CLONE_CHILD_CLEARTID ? arguments[3] : 0;
    return id_of(thread);
}

static struct thread *first_waiter(uint64_t futex, uint32_t bits)
{
    struct thread *first = NULL;
    for (struct thread *thread = threads; thread < threads + thread_count; thread++)
        if (thread->state == THREAD_WAITING && thread->wait.futex == futex &&
            thread->wait.futex_bits & bits && (!first || thread->arrival < first->arrival))
            first = thread;
    return first;
}

static int64_t wake_futex(uint64_t futex, int32_t most, uint32_t bits)
{
    int64_t count = 0;
    for (; count < most && first_waiter(futex, bits); count++)
        schedule_wake(first_waiter(futex, bits), 0);
    return count;
}

static int64_t move_waiters(uint64_t from, int32_t most, uint64_t to)
{
    int64_t count = 0;
    for (; from != to && count < most && first_waiter(from, ~0U); count++)
        first_waiter(from, ~0U)->wait.futex = to;
    return count;
}

static void end_thread(void)
{
    running->state = THREAD_UNUSED;
    if (running->id_address) {
        write_id(running->id_address, 0);
        wake_futex(running->id_address, 1, ~0U);
    }
}

/* Every clock shows the same time. */
static uint64_t deadline_at(uint64_t timespec, bool is_absolute)
{
    uint64_t time[2] = {0};
    if (!timespec || !engine_read(time, timespec, sizeof time) || time[0] >= UINT32_MAX)
        return NO_DEADLINE;
    return time[0] * SECOND + time[1] + (is_absolute ? 0 : outside_world_now());
}

static uint64_t deadline_after(uint64_t milliseconds)
{
    return (int32_t)milliseconds < 0 ? NO_DEADLINE
                                     : outside_world_now() + (uint32_t)milliseconds * 1000000ULL;
}

static int64_t use_futex(const uint64_t arguments[6])
{
    unsigned command = (uint32_t)arguments[1] & FUTEX_CMD_MASK;
    bool has_bits = command == FUTEX_WAIT_BITSET || command == FUTEX_WAKE_BITSET;
    uint32_t bits = has_bits ? (uint32_t)arguments[5] : ~0U, value;
    if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET)
        return wake_futex(arguments[0], (int32_t)arguments[2], bits);
    if (!engine_read(&value, arguments[0], sizeof value))
        return -EFAULT;
    if (command == FUTEX_REQUEUE || command == FUTEX_CMP_REQUEUE) {
        if (command == FUTEX_CMP_REQUEUE && value != (uint32_t)arguments[5])
            return -EAGAIN;
        int64_t woken = wake_futex(arguments[0], (int32_t)arguments[2], bits);
        return woken + move_waiters(arguments[0], (int32_t)arguments[3], arguments[4]);
    }
    if (value != (uint32_t)arguments[2])
        return -EAGAIN;
    schedule_wait((struct wait){.deadline = deadline_at(arguments[3], has_bits),
                                .late_result = -ETIMEDOUT,
                                .futex = arguments[0],
                                .futex_bits = bits});
    return 0;
}

/* The first thread may still go by an id from before the driver's fork. */
static int64_t send_signal(uint64_t id, uint32_t signal)
{
    struct thread *thread = &threads[is_made_up(id) ? (uint32_t)id - FIRST_THREAD_ID : 0];
    if (signal > LAST_SIGNAL)
        return -EINVAL;
    if (thread->state == THREAD_UNUSED)
        return -ESRCH;
    thread->pending_signals |= signal ? 1ULL << (signal - 1) : 0;
    return 0;
}

static struct wait file_wait(uint64_t file, short events, bool may_block)
{
    int64_t flags = OWN_SYSCALL(SYS_fcntl, file, F_GETFL);
    bool blocks = may_block && flags >= 0 && !(flags & O_NONBLOCK);
    return (struct wait){
        .deadline = blocks ? NO_DEADLINE : 0, .file = {(int)file, events, 0}, .restarts = true};
}

/* What the call waits for. The deadline is 0 if it is none that can block. */
static struct wait wait_of(uint64_t number, const uint64_t arguments[6])
{
    struct wait wait = {0};
    bool is_absolute = arguments[1] & TIMER_ABSTIME;
    switch (number) {
    case SYS_read:
    case SYS_readv:
    case SYS_accept:
    case SYS_accept4:
        return file_wait(arguments[0], POLLIN, true);
    case SYS_recvfrom:
    case SYS_recvmsg:
        return file_wait(arguments[0], POLLIN,
                         !(arguments[number == SYS_recvmsg ? 2 : 3] & MSG_DONTWAIT));
    case SYS_write:
    case SYS_writev:
        return file_wait(arguments[0], POLLOUT, true);
    case SYS_sendto:
    case SYS_sendmsg:
        return file_wait(arguments[0], POLLOUT,
                         !(arguments[number == SYS_sendmsg ? 2 : 3] & MSG_DONTWAIT));
    case SYS_poll:
    case SYS_ppoll:
        wait.files = (struct pollfd *)arguments[0];
        wait.file_count = (uint32_t)arguments[1];
        wait.deadline =
            number == SYS_poll ? deadline_after(arguments[2]) : deadline_at(arguments[2], false);
        return wait;
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        wait.file = (struct pollfd){(int)arguments[0], POLLIN, 0};
        wait.deadline = deadline_after(arguments[3]);
        return wait;
    case SYS_nanosleep:
        wait.deadline = deadline_at(arguments[0], false);
        wait.time_left = arguments[1];
        return wait;
    case SYS_clock_nanosleep:
        wait.deadline = deadline_at(arguments[2], is_absolute) | 1;
        wait.time_left = is_absolute ? 0 : arguments[3];
        return wait;
    case SYS_pause:
        wait.deadline = NO_DEADLINE;
        return wait;
    default:
        return wait;
    }
}

static bool would_block(uint64_t number, const uint64_t arguments[6])
{
    struct wait wait = wait_of(number, arguments);
    return wait.deadline && !schedule_files_are_ready(&wait);
}

/* Of the calls that the kernel can answer for a thread, once it is asked about the real one. */
static bool names_thread(uint64_t number, const uint64_t arguments[6])
{
    if (number == SYS_getpriority || number == SYS_setpriority)
        return is_made_up(arguments[1]);
    return (number == SYS_sched_getaffinity || number == SYS_sched_setaffinity ||
            number == SYS_sched_getparam || number == SYS_sched_getscheduler) &&
           is_made_up(arguments[0]);
}

bool threads_take_call(uint64_t number, const uint64_t arguments[6])
{
    if (number == SYS_set_tid_address)
        running->id_address = arguments[0];
    if (kernel_is_own_call(number, arguments))
        return false;
    if (number == CALL_CLONE3 || kernel_starts_thread(number, arguments))
        return true;
    if (!threads_have_started())
        return false;
    switch (number) {
    case SYS_exit:
        return schedule_others_alive();
    case SYS_exit_group:
        return recorder_has_secrets && !running->has_let_others_finish;
    case SYS_futex:
    case SYS_gettid:
    case SYS_sched_yield:
    case SYS_set_robust_list:
    case SYS_set_tid_address:
    case SYS_rseq:
    case SYS_tkill:
    case SYS_tgkill:
        return true;
    default:
        return names_thread(number, arguments) || would_block(number, arguments);
    }
}

static int64_t answer(uint64_t number, const uint64_t arguments[6])
{
    switch (number) {
    case SYS_clone:
        return start_thread(arguments);
    case CALL_CLONE3:
    case SYS_rseq:
        return -ENOSYS;
    case SYS_exit:
        end_thread();
        return 0;
    case SYS_exit_group:
        schedule_finish();
        return 0;
    case SYS_futex:
        return use_futex(arguments);
    case SYS_gettid:
    case SYS_set_tid_address:
        return id_of(running);
    case SYS_sched_yield:
    case SYS_set_robust_list:
        return 0;
    case SYS_tkill:
        return send_signal(arguments[0], (uint32_t)arguments[1]);
    case SYS_tgkill:
        return send_signal(arguments[1], (uint32_t)arguments[2]);
    case SYS_getpriority:
    case SYS_setpriority:
        return OWN_SYSCALL(number, arguments[0], 0, arguments[2]);
    default:
        if (names_thread(number, arguments))
            return OWN_SYSCALL(number, 0, arguments[1], arguments[2]);
        schedule_wait(wait_of(number, arguments));
        return 0;
    }
}

void threads_make_call(uint64_t number, const uint64_t arguments[6])
{
    kernel_take_arguments(number, arguments);
    int64_t result = answer(number, arguments);
    kernel_give_result(number, arguments, result);
    if (running->state == THREAD_READY)
        schedule_wake(running, result);
    if (running->state == THREAD_READY && number != SYS_sched_yield)
        schedule_resume();
    else
        schedule_next();
}

void threads_follow_call(uint64_t number, int64_t result)
{
    bool is_child = (number == SYS_clone || number == SYS_fork || number == SYS_vfork) && !result;
    for (unsigned n = 0; is_child && recorder_phase != PHASE_IDLE && n < thread_count; n++)
        if (&threads[n] != running)
            threads[n].state = THREAD_UNUSED;
    if (running->pending_signals & ~engine_blocked_signals())
        threads_blocks_left = 0;
}

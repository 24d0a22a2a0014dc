/* The system calls that start, block, wake and end threads, as Linux answers them. */
#define _GNU_SOURCE
#include "signals.h"
#include "traces/recorder_internal.h"
#include "traces/system_calls.h"
#include "waits.h"

#include <errno.h>
#include <linux/futex.h>
#include <sched.h>

/* Above the kernel's largest id and the process id that outside_world.c makes up. */
#define FIRST_THREAD_ID 0x510000
#define LAST_SIGNAL     64

#define SHARED_BY_THREADS (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD)
#define CHOSEN_BY_THREADS                                                                          \
    (CLONE_SYSVSEM | CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_SETTID |                     \
     CLONE_CHILD_CLEARTID | CLONE_DETACHED)

static int32_t id_of(const struct thread *thread)
{
    return (int32_t)(thread == threads ? outside_world_pid()
                                       : FIRST_THREAD_ID + (uint64_t)(thread - threads));
}

/* The first thread may still go by a real id, even one from before the driver's fork. */
static struct thread *thread_with(uint64_t id)
{
    uint32_t number = (uint32_t)id - FIRST_THREAD_ID;
    return &threads[number < MAX_THREADS ? number : 0];
}

static bool is_made_up(uint64_t id)
{
    return (int32_t)id == id_of(thread_with(id));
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
                                .restarts = !arguments[3],
                                .futex = arguments[0],
                                .futex_bits = bits});
    return 0;
}

static int64_t send_signal(const struct thread *to, uint32_t signal)
{
    if (signal > LAST_SIGNAL)
        return -EINVAL;
    if (to && to->state == THREAD_UNUSED)
        return -ESRCH;
    if (signal)
        signals_send(to, (int)signal);
    return 0;
}

static int64_t tell_pending_signals(uint64_t address)
{
    signals_collect();
    uint64_t pending = signals_pending(running);
    return engine_write(address, &pending, sizeof pending) ? 0 : -EFAULT;
}

/* A signal that ends the call at once is left to the kernel with it. */
static bool would_block(uint64_t number, const uint64_t arguments[6])
{
    struct wait wait = wait_of(number, arguments);
    return wait.deadline && !schedule_files_are_ready(&wait) &&
           !(wait.has_mask && signals_release(~wait.mask));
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
    if (number == SYS_rt_sigaction)
        signals_note_action((uint32_t)arguments[0], arguments[1]);
    if (kernel_is_own_call(number, arguments))
        return false;
    if (number == CALL_CLONE3 || number == SYS_gettid || names_thread(number, arguments) ||
        kernel_starts_thread(number, arguments))
        return true;
    if (!threads_have_started())
        return false;
    switch (number) {
    case SYS_exit:
        return schedule_others_alive();
    case SYS_exit_group:
        return recorder_has_secrets && !running->has_let_others_finish;
    case SYS_kill:
        return arguments[0] == outside_world_pid();
    case SYS_futex:
    case SYS_rt_sigpending:
    case SYS_sched_yield:
    case SYS_set_robust_list:
    case SYS_set_tid_address:
    case SYS_rseq:
    case SYS_tkill:
    case SYS_tgkill:
        return true;
    default:
        return would_block(number, arguments);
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
    case SYS_rt_sigpending:
        return tell_pending_signals(arguments[0]);
    case SYS_kill:
        return send_signal(NULL, (uint32_t)arguments[1]);
    case SYS_tkill:
        return send_signal(thread_with(arguments[0]), (uint32_t)arguments[1]);
    case SYS_tgkill:
        return send_signal(thread_with(arguments[1]), (uint32_t)arguments[2]);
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
    bool gives_nothing = running->state == THREAD_WAITING && running->wait.late_result;
    kernel_give_result(number, arguments, gives_nothing ? running->wait.late_result : result);
    if (running->state == THREAD_READY)
        schedule_wake(running, result);
    if (number == SYS_sched_yield)
        schedule_yield();
    else if (running->state == THREAD_READY)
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
    if (signals_due(running))
        threads_blocks_left = ENDS_TURN;
}

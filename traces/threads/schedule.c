#include "schedule.h"

#include "signals.h"
#include "traces/recorder_internal.h"

#include <errno.h>
#include <sys/time.h>

#define MILLISECOND 1000000ULL
#define TIMER_COUNT 3

/* In nanoseconds, about as on a real CPU: a timeout must not come before the work it waits for. */
#define BLOCK_TIME   5
#define YIELD_TIME   1000
#define READING_TIME 1000

/* How long the other threads may go on at the end of the set-up or a run. */
#define FINISHING_TURNS 256
#define FINISHING_TIME  (1000 * MILLISECOND)

struct thread threads[MAX_THREADS] = {{.state = THREAD_READY}};
struct thread *running = threads;
unsigned thread_count = 1;
int64_t threads_blocks_left = TURN_BLOCKS;

static uint64_t arrivals, finishing_turns, finishing_deadline;

#define FOR_EACH_THREAD(name)                                                                      \
    for (struct thread * (name) = threads; (name) < threads + thread_count; (name)++)

bool threads_have_started(void)
{
    return thread_count > 1;
}

bool schedule_others_alive(void)
{
    FOR_EACH_THREAD (thread)
        if (thread != running && thread->state != THREAD_UNUSED)
            return true;
    return false;
}

struct thread *schedule_new_thread(void)
{
    unsigned number = 1;
    while (number < thread_count && threads[number].state != THREAD_UNUSED)
        number++;
    if (number == MAX_THREADS)
        recorder_refuse("threads", MAX_THREADS);
    thread_count += number == thread_count;
    threads[number] = (struct thread){.state = THREAD_READY, .resumption = RESUME_WITH_RESULT};
    threads[number].blocked_signals = engine_blocked_signals();
    outside_world_set_reading_time(READING_TIME);
    kernel_note_tasks(TASKS_THREADS);
    return &threads[number];
}

static bool waits_for_files(const struct wait *wait)
{
    return wait->file.events || wait->file_count;
}

/* An error counts, since the call will then fail and not block. */
bool schedule_files_are_ready(struct wait *wait)
{
    return (wait->file.events && OWN_SYSCALL(SYS_poll, (uintptr_t)&wait->file, 1, 0)) ||
           (wait->file_count && OWN_SYSCALL(SYS_poll, (uintptr_t)wait->files, wait->file_count, 0));
}

void schedule_wait(struct wait wait)
{
    running->state = THREAD_WAITING;
    running->wait = wait;
    running->arrival = ++arrivals;
}

void schedule_wake(struct thread *thread, int64_t result)
{
    thread->state = THREAD_READY;
    thread->resumption = RESUME_WITH_RESULT;
    thread->result = result;
}

static void interrupt(struct thread *thread, int signal)
{
    const struct wait *wait = &thread->wait;
    uint64_t now = outside_world_now(), left = wait->deadline > now ? wait->deadline - now : 0;
    schedule_wake(thread, -EINTR);
    if (wait->has_mask || (wait->restarts && signals_restart_calls(signal)))
        thread->resumption = RESUME_REPEATING_CALL;
    uint64_t time[2] = {left / (1000 * MILLISECOND), left % (1000 * MILLISECOND)};
    if (wait->time_left && engine_write(wait->time_left, time, sizeof time))
        recorder_mark(MARKER_KERNEL_ANSWER, wait->time_left, sizeof time, 0);
}

static void end_waits(void)
{
    signals_collect();
    FOR_EACH_THREAD (thread) {
        if (thread->state != THREAD_WAITING)
            continue;
        if (schedule_files_are_ready(&thread->wait)) {
            thread->state = THREAD_READY;
            thread->resumption = RESUME_REPEATING_CALL;
        } else if (signals_due(thread)) {
            interrupt(thread, signals_due(thread));
        } else if (thread->wait.deadline <= outside_world_now()) {
            schedule_wake(thread, thread->wait.late_result);
        }
    }
}

/* Round robin. */
static struct thread *next_in(enum thread_state state)
{
    for (unsigned step = 1; step <= thread_count; step++) {
        struct thread *thread = &threads[(running - threads + step) % thread_count];
        if (thread->state == state)
            return thread;
    }
    return NULL;
}

static uint64_t earliest_deadline(void)
{
    uint64_t earliest = NO_DEADLINE;
    FOR_EACH_THREAD (thread)
        if (thread->state == THREAD_WAITING && thread->wait.deadline < earliest)
            earliest = thread->wait.deadline;
    return earliest;
}

static bool awaits_outside_world(void)
{
    bool awaits = false;
    FOR_EACH_THREAD (thread)
        awaits |= thread->state == THREAD_WAITING && waits_for_files(&thread->wait);
    for (unsigned n = 0; n < TIMER_COUNT; n++) {
        struct itimerval timer = {0};
        OWN_SYSCALL(SYS_getitimer, n, (uintptr_t)&timer);
        awaits |= timer.it_value.tv_sec || timer.it_value.tv_usec;
    }
    return awaits;
}

/* No thread can run. Time passes for real only if something outside could change that. */
static void pass_time(void)
{
    if (awaits_outside_world()) {
        OWN_SYSCALL(SYS_poll, 0, 0, 1);
        outside_world_wait_until(outside_world_now() + MILLISECOND);
        return;
    }
    end_waits(); /* a timer may just have run out */
    if (next_in(THREAD_READY))
        return;
    if (earliest_deadline() == NO_DEADLINE)
        recorder_refuse("deadlock", 0);
    outside_world_wait_until(earliest_deadline());
}

static struct thread *choose(void)
{
    for (;;) {
        end_waits();
        struct thread *ready = next_in(THREAD_READY), *finishing = next_in(THREAD_FINISHING);
        if (finishing && finishing_turns++ >= FINISHING_TURNS)
            return finishing;
        if (ready)
            return ready;
        if (finishing && earliest_deadline() > finishing_deadline)
            return finishing;
        if (finishing)
            outside_world_wait_until(earliest_deadline());
        else
            pass_time();
    }
}

static void report_end(void)
{
    if (schedule_others_alive())
        kernel_note_tasks(TASKS_LEFT_AT_END);
}

void schedule_resume(void)
{
    enum resumption resumption = running->resumption;
    uint64_t answer;
    running->state = THREAD_READY;
    running->resumption = RESUME_PLAINLY;
    if (resumption == RESUME_WITH_RESULT) {
        engine_return_from_call(running->result);
    } else if (resumption == RESUME_REPEATING_CALL) {
        engine_repeat_call();
    } else if (resumption == RESUME_WITH_REQUEST) {
        if (recorder_phase == PHASE_OBSERVED)
            report_end();
        recorder_request(running->request, &answer);
        return;
    }
    /* A call with a mask of its own is made again first, or it would wait for a second signal. */
    int signal =
        resumption == RESUME_REPEATING_CALL && running->wait.has_mask ? 0 : signals_due(running);
    if (signal && signals_release(SIGNAL_BIT(signal)))
        engine_deliver_signal();
}

void schedule_next(void)
{
    running->blocked_signals = engine_blocked_signals();
    if (threads_blocks_left > ENDS_TURN)
        outside_world_wait_until(outside_world_now() +
                                 BLOCK_TIME * (TURN_BLOCKS - threads_blocks_left));
    struct thread *next = choose();
    if (next != running) {
        recorder_mark(MARKER_THREAD, running - threads, next - threads, 0);
        recorder.hash = mix(recorder.hash, next - threads);
        engine_switch_thread(running - threads, next - threads);
        running = next;
    }
    threads_blocks_left = TURN_BLOCKS;
    if (running->has_let_others_finish)
        report_end();
    schedule_resume();
}

void schedule_yield(void)
{
    outside_world_wait_until(outside_world_now() + YIELD_TIME);
    schedule_next();
}

/* Between runs nothing is recorded, so only the driver may run. */
void threads_pass_turn(void)
{
    if (recorder_phase == PHASE_IDLE)
        threads_blocks_left = TURN_BLOCKS;
    else
        schedule_yield();
}

static void begin_finishing(enum resumption resumption, uint64_t patience)
{
    running->state = THREAD_FINISHING;
    running->resumption = resumption;
    finishing_turns = 0;
    finishing_deadline = outside_world_now() + patience;
}

/* A real exit does not wait for a sleeper. */
void schedule_finish(void)
{
    running->has_let_others_finish = true;
    begin_finishing(RESUME_REPEATING_CALL, 0);
}

bool threads_request(uint64_t address, uint64_t *answer)
{
    uint64_t request = 0;
    engine_read(&request, address, sizeof request);
    if (request == REQUEST_BEGIN || request == REQUEST_OBSERVE) {
        threads_blocks_left = TURN_BLOCKS;
        if (schedule_others_alive())
            kernel_note_tasks(TASKS_THREADS | (request == REQUEST_OBSERVE ? TASKS_FROM_BEFORE : 0));
    }
    if ((request != REQUEST_SETUP_DONE && request != REQUEST_END) || !schedule_others_alive())
        return recorder_request(address, answer);
    running->request = address;
    begin_finishing(RESUME_WITH_REQUEST, FINISHING_TIME);
    threads_blocks_left = ENDS_TURN;
    return true;
}

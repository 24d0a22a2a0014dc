/* Whose turn it is, for calls.c. */
#ifndef ISOTRACE_SCHEDULE_H
#define ISOTRACE_SCHEDULE_H

#include "threads.h"

#include <poll.h>

#define NO_DEADLINE UINT64_MAX

enum thread_state {
    THREAD_UNUSED,
    THREAD_READY,
    THREAD_WAITING,
    THREAD_FINISHING, /* about to end the set-up or the run, once the others have nothing to do */
};

/* Any one of these ends it, and so does a signal. */
struct wait {
    uint64_t deadline; /* by outside_world_now */
    int64_t late_result;
    uint64_t futex;
    uint32_t futex_bits;
    struct pollfd file;   /* unless it has no events */
    struct pollfd *files; /* the target's */
    uint32_t file_count;
    bool restarts;      /* after a handler with SA_RESTART */
    uint64_t time_left; /* the address of a timespec for it, if a signal comes first */
    bool has_mask;      /* of its own; the kernel makes the call once a signal gets past it */
    uint64_t mask;
};

enum resumption { RESUME_PLAINLY, RESUME_WITH_RESULT, RESUME_REPEATING_CALL, RESUME_WITH_REQUEST };

struct thread {
    enum thread_state state;
    struct wait wait;
    uint64_t arrival; /* orders the waiters of a futex */
    enum resumption resumption;
    int64_t result;
    uint64_t request;
    uint64_t id_address;      /* is cleared and woken when the thread ends */
    uint64_t blocked_signals; /* when it last ran */
    bool has_let_others_finish;
};

extern struct thread threads[MAX_THREADS];
extern struct thread *running;
extern unsigned thread_count; /* no thread has had a higher number */

bool schedule_others_alive(void);

/* It is ready, and its first turn begins with the result 0. */
struct thread *schedule_new_thread(void);

bool schedule_files_are_ready(struct wait *wait);
void schedule_wait(struct wait wait);
void schedule_wake(struct thread *thread, int64_t result);

/* The running thread's call is made again when no other thread has anything left to do. */
void schedule_finish(void);

/* The running thread gives up its turn, which takes a little time. */
void schedule_yield(void);

/* Switches to the next thread that can run, which may be the same. */
void schedule_next(void);

/* Goes on with the running thread, in the same turn. */
void schedule_resume(void);

#endif

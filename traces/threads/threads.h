/* The target's threads, run one at a time in the one real thread.
 *
 * The kernel never learns of them: the recorder answers the calls that start, block, wake and end
 * a thread. So the schedule depends only on what the target does, and threads survive the driver's
 * fork. A thread's turn lasts until it waits, yields or has run TURN_BLOCKS blocks. */
#ifndef ISOTRACE_THREADS_H
#define ISOTRACE_THREADS_H

#include "traces/recorder.h"

#define TURN_BLOCKS 20000
#define ENDS_TURN   (-2) /* as threads_blocks_left: early, at the next block */

/* Once a thread has started, the engine counts this down before each block. If it is then below 0,
 * the engine calls threads_pass_turn, and then starts the block again. */
extern int64_t threads_blocks_left;

bool threads_have_started(void);
void threads_pass_turn(void);

/* Whether a system call is to go to threads_make_call instead of the kernel. */
bool threads_take_call(uint64_t number, const uint64_t arguments[6]);

/* The running thread's registers must be those after the call's instruction. */
void threads_make_call(uint64_t number, const uint64_t arguments[6]);

/* After any other system call. */
void threads_follow_call(uint64_t number, int64_t result);

/* In place of recorder_request. */
bool threads_request(uint64_t address, uint64_t *answer);

/* ---- Supplied by the engine. Signals are sets, with signal 1 in bit 0. ---- */

/* A copy of the running thread, with another stack and, unless that is null, thread pointer. */
void engine_copy_thread(unsigned to, uint64_t stack, const uint64_t *thread_pointer);

void engine_switch_thread(unsigned from, unsigned to);

/* These end the running thread's system call: with a result, or so that it is made again. */
void engine_return_from_call(int64_t result);
void engine_repeat_call(void);

uint64_t engine_blocked_signals(void);

/* Has the running thread take a signal that the kernel holds for the real one. */
void engine_deliver_signal(void);

#endif

/* Signals that wait for a thread. The kernel knows only the one real thread, so they are kept here
 * until theirs is running. Sets have signal 1 in bit 0. */
#ifndef ISOTRACE_THREAD_SIGNALS_H
#define ISOTRACE_THREAD_SIGNALS_H

#include "schedule.h"

#define SIGNAL_BIT(signal) (1ULL << ((signal) - 1))

/* Call for every rt_sigaction, from the start. */
void signals_note_action(uint32_t signal, uint64_t action);

bool signals_restart_calls(int signal);

/* From the target to one of its threads, or to any if that is null. */
void signals_send(const struct thread *to, int signal);

/* Takes over those that the kernel holds. */
void signals_collect(void);

/* The first that this thread would take now, or 0. */
int signals_due(const struct thread *thread);

/* Those that it would take if it blocked none. */
uint64_t signals_pending(const struct thread *thread);

/* Gives the kernel the first of these that is pending for the running thread, if there is one. */
bool signals_release(uint64_t set);

#endif

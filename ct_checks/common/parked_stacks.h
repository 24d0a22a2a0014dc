/* Call stacks that are not running: of other threads, of code that a signal has interrupted, and
 * of a runtime's coroutines. */
#ifndef ISOTRACE_PARKED_STACKS_H
#define ISOTRACE_PARKED_STACKS_H

#include "frames.h"

/* Call for every marker. */
void call_stack_follow(struct call_stack *stack, const struct record *marker);

/* For a program whose runtime switches and moves stacks, so that their addresses tell little. */
void follow_coroutines(struct call_stack *stack, const struct record *block, enum detail detail);
void return_in_coroutine(struct call_stack *stack, uint64_t address, const struct site *to);
void resume_coroutine(struct call_stack *stack, const struct site *to);

#endif

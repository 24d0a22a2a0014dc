/* The call stack at each block of a recording, with a frame for every tail call too. */
#ifndef ISOTRACE_CALL_STACK_H
#define ISOTRACE_CALL_STACK_H

#include "parked_stacks.h"

/* Call at the start of every block. Returns whether the block enters a function. */
bool call_stack_enter(struct call_stack *stack, const struct site_table *table,
                      const struct record *block, enum detail detail);

/* Whether the call that ended the previous block was made by a function that has not moved the
 * stack pointer since it was called, which a link register allows. */
bool call_stack_nests(const struct call_stack *stack);

#endif

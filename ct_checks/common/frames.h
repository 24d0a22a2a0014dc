/* The frames of a call stack: see call_stack.h. */
#ifndef ISOTRACE_FRAMES_H
#define ISOTRACE_FRAMES_H

#include "traces/reader.h"

#include <stdlib.h>

struct frame {
    const struct site *site; /* the call or the jump */
    const struct site *own;  /* the innermost of these that is in the target's own code */
    uint64_t address;        /* from frame_of; a tail call shares its caller's */
    uint32_t context;        /* 0 until context_of asks */
};

struct call_stack {
    struct frame *frames;
    size_t depth, capacity;
    const struct site *previous;  /* the last site of the block before */
    enum flow previous_flow;      /* by which that was left */
    uint64_t previous_frame;      /* of the latest call or return */
    uint64_t chosen_coroutine;    /* that is about to be resumed, or 0 */
    struct parked_stacks *parked; /* null until there is one */
};

static inline void call_stack_reserve(struct call_stack *stack, size_t depth)
{
    if (depth <= stack->capacity)
        return;
    stack->capacity = 2 * depth + 64;
    struct frame *frames = realloc(stack->frames, stack->capacity * sizeof *frames);
    if (!frames)
        fail("out of memory");
    stack->frames = frames;
}

static inline bool returns_to(const struct frame *frame, const struct site *to)
{
    return frame->site->flow == FLOW_CALL &&
           frame->site->address + frame->site->length == to->address;
}

#endif

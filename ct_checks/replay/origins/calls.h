/* The calling context of each block, in every phase of a run, and what is known of each call. */
#ifndef ISOTRACE_CALLS_H
#define ISOTRACE_CALLS_H

#include "ct_checks/common/contexts.h"

/* Of one context. */
struct call {
    const struct site *entry;           /* of the function that was called last */
    uint64_t arguments[ARGUMENT_WORDS]; /* of that call, if the entry has them */
    uint64_t began, longest;            /* in instructions */
    uint64_t count;
};

struct calls {
    struct call_stack stack;
    uint32_t context; /* of the current block */
    uint64_t clock;
    struct call *by_context;
};

/* Where two contexts part: the innermost that holds both, and the call out of it towards each. A
 * call is 0 for a context that is the common one. */
struct fork {
    uint32_t common, left, entered;
};

void calls_start(struct calls *calls);
void calls_enter_block(struct calls *calls, const struct site_table *table,
                       const struct record *block);

struct fork fork_between(uint32_t from, uint32_t to);

static inline bool lies_within(uint32_t inner, uint32_t outer)
{
    return inner && !fork_between(inner, outer).entered;
}

#endif

#include "calls.h"

#include <string.h>

void calls_start(struct calls *calls)
{
    calls->by_context = zeroed(MAX_CONTEXTS, sizeof *calls->by_context);
    calls->context = CONTEXT_OUTERMOST;
}

struct fork fork_between(uint32_t from, uint32_t to)
{
    struct fork fork = {0};
    while (from != to) {
        if (from > to) {
            fork.left = from;
            from = context_around(from);
        } else {
            fork.entered = to;
            to = context_around(to);
        }
    }
    fork.common = from;
    return fork;
}

static void leave_for(struct calls *calls, uint32_t context)
{
    uint32_t common = fork_between(calls->context, context).common;
    for (uint32_t left = calls->context; left != common; left = context_around(left)) {
        struct call *call = &calls->by_context[left];
        if (calls->clock - call->began > call->longest)
            call->longest = calls->clock - call->began;
    }
    calls->context = context;
}

void calls_enter_block(struct calls *calls, const struct site_table *table,
                       const struct record *block)
{
    bool enters = call_stack_enter(&calls->stack, table, block, DETAIL_VALUES);
    uint32_t context = context_of(&calls->stack);
    leave_for(calls, context == CONTEXT_UNKNOWN ? calls->context : context);
    if (enters && block->sites->function) {
        struct call *call = &calls->by_context[calls->context];
        call->entry = block->sites;
        call->began = calls->clock;
        call->count++;
        if (block->sites->has_arguments)
            memcpy(call->arguments, arguments_of(block->sites, block->words),
                   sizeof call->arguments);
    }
    calls->clock += block->count;
}

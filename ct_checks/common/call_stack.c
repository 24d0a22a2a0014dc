#include "call_stack.h"

/* Of a tail call out of a function that was entered before the recording began. */
#define UNKNOWN_FRAME UINT64_MAX

static void push(struct call_stack *stack, const struct site *site, uint64_t address)
{
    call_stack_reserve(stack, stack->depth + 1);
    const struct site *outer = stack->depth ? stack->frames[stack->depth - 1].own : NULL;
    stack->frames[stack->depth++] = (struct frame){site, site->is_own ? site : outer, address, 0};
}

static uint64_t top_frame(const struct call_stack *stack)
{
    return stack->frames[stack->depth - 1].address;
}

/* Goes by the stack pointer, so that longjmp and exceptions leave nothing behind. */
static void unwind_to(struct call_stack *stack, uint64_t address)
{
    while (stack->depth && top_frame(stack) <= address)
        stack->depth--;
}

/* Several calls may share the address: see call_stack_nests. */
static void return_to(struct call_stack *stack, uint64_t address, const struct site *to)
{
    while (stack->depth && top_frame(stack) <= address) {
        const struct frame *left = &stack->frames[--stack->depth];
        if (left->address == address && returns_to(left, to))
            return;
    }
}

bool call_stack_nests(const struct call_stack *stack)
{
    size_t depth = stack->depth;
    while (depth && stack->frames[depth - 1].site->flow != FLOW_CALL)
        depth--;
    return depth && !stack->previous->access_count && top_frame(stack) == stack->previous_frame &&
           stack->frames[depth - 1].site->function != stack->previous->function;
}

/* A jump back into a function that is still running is no call: it comes from that function's
 * cold part or, if it lands in the middle of the target's own code, from longjmp or a throw. */
static bool jump_between_functions(struct call_stack *stack, const struct site *from,
                                   const struct site *to)
{
    bool may_unwind = to->is_own && to->address != to->function;
    for (size_t n = stack->depth; n; n--) {
        const struct site *caller = stack->frames[n - 1].site;
        if (caller->flow != FLOW_JUMP && !may_unwind)
            break;
        if (caller->function == to->function) {
            stack->depth = n - 1;
            return false;
        }
    }
    if (from->function)
        push(stack, from, stack->depth ? top_frame(stack) : UNKNOWN_FRAME);
    return true;
}

bool call_stack_enter(struct call_stack *stack, const struct site_table *table,
                      const struct record *block, enum detail detail)
{
    const struct site *from = stack->previous, *last = &block->sites[block->count - 1];
    enum flow flow = from ? stack->previous_flow : FLOW_NEXT;
    bool enters = flow == FLOW_CALL;
    if (flow == FLOW_RETURN && stack->depth && top_frame(stack) == UNKNOWN_FRAME)
        stack->depth = 0;
    if (flow == FLOW_CALL && !table->has_coroutines && !call_stack_nests(stack))
        unwind_to(stack, stack->previous_frame);
    if (flow == FLOW_CALL)
        push(stack, from, stack->previous_frame);
    else if (flow == FLOW_RETURN && table->has_coroutines)
        return_in_coroutine(stack, stack->previous_frame, block->sites);
    else if (flow == FLOW_JUMP && from->coroutine_step == COROUTINE_RESUME)
        resume_coroutine(stack, block->sites);
    else if (flow == FLOW_RETURN)
        return_to(stack, stack->previous_frame, block->sites);
    else if (flow == FLOW_JUMP && stack->depth &&
             !stack->frames[stack->depth - 1].site->access_count &&
             returns_to(&stack->frames[stack->depth - 1], block->sites))
        stack->depth--; /* through another register than the link register */
    else if (flow == FLOW_JUMP && from->function != block->sites->function)
        enters = jump_between_functions(stack, from, block->sites);

    if (table->has_coroutines)
        follow_coroutines(stack, block, detail);
    stack->previous = last;
    stack->previous_flow = flow_of(block, detail);
    if (stack->previous_flow == FLOW_CALL || stack->previous_flow == FLOW_RETURN)
        stack->previous_frame = frame_of(block, detail);
    return enters;
}

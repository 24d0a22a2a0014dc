#include "parked_stacks.h"

#include <string.h>

/* The oldest are forgotten, which can only shorten a finding's list of callers. */
#define INTERRUPTED 16
#define COROUTINES  256

struct parked_stacks {
    struct call_stack threads[MAX_THREADS];
    struct call_stack interrupted[INTERRUPTED], coroutines[COROUTINES];
    uint64_t signal_frames[INTERRUPTED];
    unsigned interruptions, coroutine_count;
};

static struct parked_stacks *parked_of(struct call_stack *stack)
{
    if (!stack->parked)
        stack->parked = zeroed(1, sizeof *stack->parked);
    return stack->parked;
}

static void copy_frames(struct call_stack *to, const struct call_stack *from)
{
    call_stack_reserve(to, from->depth);
    if (from->depth)
        memcpy(to->frames, from->frames, from->depth * sizeof *to->frames);
    to->depth = from->depth;
}

static void copy(struct call_stack *to, const struct call_stack *from)
{
    copy_frames(to, from);
    to->previous = from->previous;
    to->previous_flow = from->previous_flow;
    to->previous_frame = from->previous_frame;
}

static void forget_previous(struct call_stack *stack)
{
    stack->previous = NULL;
    stack->previous_flow = FLOW_NEXT;
}

static void return_from_handler(struct call_stack *stack, uint64_t frame)
{
    struct parked_stacks *parked = parked_of(stack);
    for (unsigned age = 1; age <= INTERRUPTED; age++) {
        unsigned n = (parked->interruptions - age) % INTERRUPTED;
        if (parked->signal_frames[n] == frame) {
            copy(stack, &parked->interrupted[n]);
            return;
        }
    }
}

void call_stack_follow(struct call_stack *stack, const struct record *marker)
{
    const uint64_t *words = marker->words;
    if (marker->marker == MARKER_THREAD) {
        copy(&parked_of(stack)->threads[words[0]], stack);
        copy(stack, &stack->parked->threads[words[1]]);
    } else if (marker->marker == MARKER_NEW_THREAD) {
        copy(&parked_of(stack)->threads[words[0]], &(struct call_stack){0});
    } else if (marker->marker == MARKER_HANDLER) {
        unsigned n = parked_of(stack)->interruptions++ % INTERRUPTED;
        stack->parked->signal_frames[n] = words[0];
        copy(&stack->parked->interrupted[n], stack);
        forget_previous(stack);
    } else if (marker->marker == MARKER_HANDLER_RETURN) {
        return_from_handler(stack, words[0]);
    }
}

static void park_coroutine(struct call_stack *stack)
{
    struct parked_stacks *parked = parked_of(stack);
    copy_frames(&parked->coroutines[parked->coroutine_count++ % COROUTINES], stack);
}

/* The depth with the innermost call that returns there, or 0. An `address` of 0 matches any. */
static size_t depth_of_call(const struct call_stack *stack, uint64_t address, const struct site *to)
{
    size_t depth = stack->depth;
    while (depth && !(returns_to(&stack->frames[depth - 1], to) &&
                      (!address || stack->frames[depth - 1].address == address)))
        depth--;
    return depth;
}

static bool adopt(struct call_stack *stack, uint64_t address, const struct site *to)
{
    const struct parked_stacks *parked = parked_of(stack);
    for (unsigned age = 1; age <= COROUTINES; age++) {
        const struct call_stack *one =
            &parked->coroutines[(parked->coroutine_count - age) % COROUTINES];
        size_t depth = depth_of_call(one, address, to);
        if (depth) {
            copy_frames(stack, one);
            stack->depth = depth - 1;
            return true;
        }
    }
    return false;
}

/* A call from the same place at another address is another coroutine's, or has moved. */
void return_in_coroutine(struct call_stack *stack, uint64_t address, const struct site *to)
{
    size_t depth = depth_of_call(stack, address, to);
    if (!depth && adopt(stack, address, to))
        return;
    depth = depth ? depth : depth_of_call(stack, 0, to);
    stack->depth = depth ? depth - 1 : 0;
}

/* Which of the coroutines that stopped there it is shows only at the next return. */
void resume_coroutine(struct call_stack *stack, const struct site *to)
{
    park_coroutine(stack);
    if (!adopt(stack, 0, to))
        stack->depth = 0;
}

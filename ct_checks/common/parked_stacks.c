#include "parked_stacks.h"

#include <string.h>

/* The oldest are forgotten, which can only shorten a finding's list of callers. */
#define INTERRUPTED 16
#define COROUTINES  1024

struct parked_stacks {
    struct call_stack threads[MAX_THREADS];
    struct call_stack interrupted[INTERRUPTED], coroutines[COROUTINES];
    uint64_t signal_frames[INTERRUPTED], coroutine_words[COROUTINES];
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
    to->chosen_coroutine = from->chosen_coroutine;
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

/* Of the coroutine that is known by this word. It is empty unless that one is parked. */
static struct call_stack *coroutine_stack(struct parked_stacks *parked, uint64_t word)
{
    for (unsigned n = 0; n < COROUTINES && n < parked->coroutine_count; n++)
        if (parked->coroutine_words[n] == word)
            return &parked->coroutines[n];
    unsigned n = parked->coroutine_count++ % COROUTINES;
    parked->coroutine_words[n] = word;
    parked->coroutines[n].depth = 0;
    return &parked->coroutines[n];
}

void follow_coroutines(struct call_stack *stack, const struct record *block, enum detail detail)
{
    for (const struct site *site = block->sites; site < block->sites + block->count; site++) {
        if (site->coroutine_step != COROUTINE_PARK && site->coroutine_step != COROUTINE_CHOOSE)
            continue;
        uint64_t word = words_of(block, site, detail)[site->accesses[0].address_word];
        if (site->coroutine_step == COROUTINE_PARK)
            copy_frames(coroutine_stack(parked_of(stack), word), stack);
        else
            stack->chosen_coroutine = word;
    }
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

/* The stack may have moved since the call. No call leads into a function that a signal handler
 * has made the coroutine enter, so its return leaves the calls as they are. */
void return_in_coroutine(struct call_stack *stack, uint64_t address, const struct site *to)
{
    size_t depth = depth_of_call(stack, address, to);
    depth = depth ? depth : depth_of_call(stack, 0, to);
    if (depth)
        stack->depth = depth - 1;
    while (!depth && stack->depth && stack->frames[stack->depth - 1].site->flow == FLOW_JUMP)
        stack->depth--;
}

/* After a panic, it goes on in a function that has not been returned to. */
static size_t depth_of_recovery(const struct call_stack *stack, const struct site *to)
{
    size_t depth = to->address == to->function ? 0 : stack->depth;
    while (depth && stack->frames[depth - 1].site->function != to->function)
        depth--;
    return depth;
}

void resume_coroutine(struct call_stack *stack, const struct site *to)
{
    struct call_stack *chosen = coroutine_stack(parked_of(stack), stack->chosen_coroutine);
    size_t depth = depth_of_call(chosen, 0, to);
    depth = depth ? depth : depth_of_recovery(chosen, to);
    chosen->depth = depth ? depth - 1 : 0;
    copy_frames(stack, chosen);
    chosen->depth = stack->chosen_coroutine = 0;
}

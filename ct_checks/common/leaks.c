#include "leaks.h"

#include "contexts.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_CALLERS  256
#define MAX_MEETINGS 1024

static struct leak *first_leak, **last_link = &first_leak;
static struct leak *by_site[MAX_SITES];

/* Of a very deep stack, the innermost frames and the outermost are kept. */
static void copy_callers(struct leak *leak, const struct call_stack *stack)
{
    leak->depth = stack->depth < MAX_CALLERS ? stack->depth : MAX_CALLERS;
    free(leak->callers);
    leak->callers = malloc((leak->depth + 1) * sizeof *leak->callers);
    if (!leak->callers)
        fail("out of memory");
    for (size_t n = 0; n < leak->depth; n++) {
        size_t from_top = n < leak->depth / 2 ? n : n + stack->depth - leak->depth;
        leak->callers[n] = stack->frames[stack->depth - 1 - from_top].site->address;
    }
}

/* NULL if there is no room. The search starts at the last one found, as loops repeat their order.
 */
static struct meeting *meeting_in(struct leak *leak, uint32_t context)
{
    size_t count = leak->meeting_count, at = leak->last_meeting;
    for (size_t tried = 0; tried < count; tried++, at = at + 1 < count ? at + 1 : 0)
        if (leak->meetings[at].context == context)
            return &leak->meetings[leak->last_meeting = at];
    if (context == CONTEXT_UNKNOWN || count == MAX_MEETINGS)
        return NULL;
    struct meeting *meetings = realloc(leak->meetings, (count + 1) * sizeof *meetings);
    if (!meetings)
        fail("out of memory");
    leak->meetings = meetings;
    leak->last_meeting = leak->meeting_count++;
    meetings[count] = (struct meeting){context, 0};
    return &meetings[count];
}

static void note_context(struct leak *leak, const struct call_stack *stack, unsigned observers)
{
    if (leak->has_more_contexts)
        return;
    struct meeting *meeting = meeting_in(leak, context_of(stack));
    if (!meeting)
        leak->has_more_contexts = true;
    else if (observers > meeting->observers)
        meeting->observers = observers;
}

static void print_contexts(const struct leak *leak)
{
    printf("\"has_more_contexts\": %s, \"contexts\": [",
           leak->has_more_contexts ? "true" : "false");
    for (size_t n = 0; n < leak->meeting_count; n++) {
        printf("%s[%u, ", n ? ", " : "", leak->meetings[n].observers);
        context_print(stdout, leak->meetings[n].context);
        printf("]");
    }
    printf("]");
}

struct leak *leak_note(const struct site_table *table, const struct call_stack *stack,
                       const struct site *site, enum leak_kind kind, unsigned observers)
{
    const struct site *own_caller =
        site->is_own || !stack->depth ? NULL : stack->frames[stack->depth - 1].own;
    struct leak **head = &by_site[site - table->sites], *leak = *head;
    while (leak && (leak->kind != kind || leak->own_caller != own_caller))
        leak = leak->next_at_site;
    if (!leak) {
        leak = malloc(sizeof *leak);
        if (!leak)
            fail("out of memory");
        *leak = (struct leak){
            .next_at_site = *head, .site = site, .own_caller = own_caller, .kind = kind};
        *head = *last_link = leak;
        last_link = &leak->next;
    }
    leak->count++;
    note_context(leak, stack, observers);
    if (observers > leak->observers) {
        leak->observers = observers;
        copy_callers(leak, stack);
    }
    return leak;
}

void leaks_print(const struct site_table *table)
{
    static const char *const kinds[] = {"branch",    "address",  "operand",  "cmov",
                                        "latency",   "settled",  "heap-key", "steered",
                                        "unbounded", "mismatch", "marked"};
    printf("\"leaks\": [");
    for (const struct leak *leak = first_leak; leak; leak = leak->next) {
        printf("\n{\"site\": %td, \"own_caller\": %" PRIu64
               ", \"kind\": \"%s\", \"count\": %" PRIu64
               ", \"observers\": %u, \"observers_in_lockstep\": %u%s, \"callers\": [",
               leak->site - table->sites, leak->own_caller ? leak->own_caller->address : 0,
               kinds[leak->kind], leak->count, leak->observers, leak->observers_in_lockstep,
               leak->details ? leak->details : "");
        for (size_t n = 0; n < leak->depth; n++)
            printf("%s%" PRIu64, n ? ", " : "", leak->callers[n]);
        printf("], ");
        print_contexts(leak);
        printf(", \"observers_before_parting\": %u}%s", leak->observers_before_parting,
               leak->next ? "," : "");
    }
    printf("]");
}

#include "unread.h"

/* Less than a thread or a goroutine keeps free at its stack's end, so other memory is further. */
#define SAME_STACK 768

static bool overlap(const struct unread_mark *mark, uint64_t address, uint64_t size)
{
    return address - mark->address < mark->size || mark->address - address < size;
}

static unsigned *was_read(const struct unread_mark *mark)
{
    return &mark->remark->meetings[mark->meeting].observers;
}

void unread_add(struct unread *unread, struct report *report, const struct site *site,
                uint64_t address, uint64_t size)
{
    if (!site) {
        unread->first = (struct unread_mark){.address = address, .size = size};
        unread->lacks_place = true;
        return;
    }
    struct leak *remark = leak_note(report->table, &report->stack, site, LEAK_MARKED, 0);
    if (remark->has_more_contexts || !size)
        return;
    /* Bytes that are marked anew, as on a stack that is used again, have replaced the old ones. */
    for (unsigned n = unread->count; n--;) {
        struct unread_mark *old = &unread->marks[n];
        bool is_part = size < old->size && address - old->address <= old->size - size;
        if (*was_read(old) || (overlap(old, address, size) && !is_part))
            *old = unread->marks[--unread->count];
    }
    struct unread_mark mark = {address, size, remark, remark->last_meeting};
    if (unread->count < MAX_UNREAD)
        unread->marks[unread->count++] = mark;
    else
        *was_read(&mark) = 1;
}

void unread_leave_block(struct unread *unread, const struct call_stack *stack)
{
    if (stack->previous_flow != FLOW_CALL && stack->previous_flow != FLOW_RETURN)
        return;
    for (unsigned n = unread->count; n--;) {
        struct unread_mark *mark = &unread->marks[n];
        if (stack->previous_frame - (mark->address + mark->size) < SAME_STACK)
            *mark = unread->marks[--unread->count];
    }
}

void unread_remove(struct unread *unread, uint64_t address, uint64_t size)
{
    for (unsigned n = unread->count; n--;) {
        struct unread_mark *mark = &unread->marks[n];
        if (overlap(mark, address, size)) {
            *was_read(mark) = 1;
            *mark = unread->marks[--unread->count];
        }
    }
    if (overlap(&unread->first, address, size))
        unread->lacks_place = false;
}

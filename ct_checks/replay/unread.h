/* Which of a whole program's marks are ever read. Each is a remark LEAK_MARKED, whose calling
 * context has one observer once any bytes that were marked there have been read. */
#ifndef ISOTRACE_UNREAD_H
#define ISOTRACE_UNREAD_H

#include "report.h"

#define MAX_UNREAD 64 /* further marks count as read */

struct unread_mark {
    uint64_t address, size;
    struct leak *remark;
    size_t meeting;
};

struct unread {
    unsigned count;
    struct unread_mark marks[MAX_UNREAD], first;
    bool lacks_place; /* the first mark does, which came before any recorded code */
};

/* `site` is just after the start of the request, or null if no code has been recorded yet. */
void unread_add(struct unread *unread, struct report *report, const struct site *site,
                uint64_t address, uint64_t size);

/* Call after report_block. The first mark is put down to the first own code that follows it. */
static inline void unread_enter_block(struct unread *unread, struct report *report,
                                      const struct site *first)
{
    if (unread->lacks_place && first->is_own) {
        unread->lacks_place = false;
        unread_add(unread, report, first, unread->first.address, unread->first.size);
    }
}

/* Call after replaying a block. What a function has left on the stack is read only by chance. */
void unread_leave_block(struct unread *unread, const struct call_stack *stack);

/* Some of these bytes are secret, and were read. */
void unread_remove(struct unread *unread, uint64_t address, uint64_t size);

#endif

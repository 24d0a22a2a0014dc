/* Declassifies the site table's public values, at the calls and returns of their functions. */
#ifndef ISOTRACE_PUBLIC_VALUES_H
#define ISOTRACE_PUBLIC_VALUES_H

#include "markers.h"

/* A value that becomes public when its call returns, or an argument that is public until then. */
struct awaited {
    const struct public_value *value;
    uint64_t frame, return_address;
    uint64_t address, size; /* of a buffer */
    uint8_t taint[8];       /* of an argument, before the call */
};

struct awaited_calls {
    struct awaited *calls; /* outermost first */
    size_t count, capacity;
};

struct public_values {
    struct call_stack stack;      /* the report's covers only the observed call */
    struct awaited_calls awaited; /* in the running thread */
    uint64_t calls[MAX_PUBLIC_VALUES], secret_calls[MAX_PUBLIC_VALUES]; /* by entry */
};

/* Call before each block is reported and replayed, unless the table has no entries. */
void public_values_before_block(struct public_values *values, struct machine *machine,
                                struct marks *marks, const struct record *block);

/* A member of the replay's output: both counts of each entry. */
void public_values_print(const struct public_values *values, const struct site_table *table);

#endif

/* The places where a check met the secret, printed as JSON for the Python side. */
#ifndef ISOTRACE_LEAKS_H
#define ISOTRACE_LEAKS_H

#include "call_stack.h"
#include "observer.h"

enum leak_kind {
    LEAK_BRANCH,
    LEAK_ADDRESS,
    LEAK_OPERAND,
    LEAK_CMOV,
    LEAK_LATENCY, /* a secret operand of an instruction that its maker does not vouch for */

    /* No leaks, but remarks of the replay. */
    LEAK_SETTLED,   /* a branch on secret operands whose public bits decide it */
    LEAK_HEAP_KEY,  /* a branch on whether secret bytes equal glibc's heap key */
    LEAK_STEERED,   /* a declassified value decides a branch, an address or a timed operand */
    LEAK_UNBOUNDED, /* a declassified value chooses among too many addresses to follow */
    LEAK_MISMATCH,  /* the replay computed another value here than the emulator did */
    LEAK_MARKED,    /* a whole program marked a secret here: see replay/unread.h */
};

/* A calling context in which a leak was met. */
struct meeting {
    uint32_t context;
    unsigned observers;
};

/* One for each site and kind; in library code, also for each line of the target that leads there.
 */
struct leak {
    struct leak *next, *next_at_site;
    const struct site *site, *own_caller;
    enum leak_kind kind;
    unsigned observers;
    unsigned observers_in_lockstep;    /* of a diff: before the runs parted or declassified apart */
    unsigned observers_before_parting; /* of a diff: before a branch parted them */
    uint64_t count;
    char *details;             /* further JSON members, each with a leading comma */
    struct origin *origin;     /* of a replay that follows them */
    struct question *question; /* of a replay that follows terms */
    size_t depth;
    uint64_t *callers;
    struct meeting *meetings;
    size_t meeting_count, last_meeting;
    bool has_more_contexts; /* than `meetings` holds */
};

/* Counts one more meeting and notes its context. `callers` is the whole stack of the first meeting
 * that the most observers see. */
struct leak *leak_note(const struct site_table *table, const struct call_stack *stack,
                       const struct site *site, enum leak_kind kind, unsigned observers);

/* Prints the member "leaks". */
void leaks_print(const struct site_table *table);

#endif

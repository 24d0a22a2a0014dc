/* Where the replay met the secret. It is told, and reads no taint itself. */
#ifndef ISOTRACE_REPORT_H
#define ISOTRACE_REPORT_H

#include "comparisons.h"
#include "ct_checks/common/leaks.h"

#define MAX_NOTED   8
#define MAX_PAGES   256
#define STACK_REACH (32ULL << 20)

/* The second plane begins at the first declassification, which it ignores: it holds every bit
 * that varies with the secret, public or not. See declassified.h. */
enum plane_number { PLANE_SECRET, PLANE_VARYING };

/* One with a secret address that some observer misses. */
struct secret_page {
    uint64_t address; /* 0 stands for all that there was no room for */
    unsigned counts;  /* a bit for each count of observers that saw an access */
};

struct report {
    const struct site_table *table;
    const struct site *last_site; /* of the latest block */
    struct call_stack stack;
    uint64_t highest_frame;  /* of a call or a return, and so on the main stack */
    uint64_t offset_address; /* the highest there to which the secret was added */
    bool accesses_stack;     /* at a secret address */
    bool is_observed;
    bool has_branched;             /* on the secret, in any phase; taint does not follow a branch */
    bool branched_in_setup;        /* or in a constructor */
    bool branched_unobserved;      /* in the stream that is being replayed */
    unsigned kinds[2];             /* by plane: a bit for each kind met since report_forget_kinds */
    struct leak *noted[MAX_NOTED]; /* since whoever reads them last cleared the count */
    uint8_t noted_observers[MAX_NOTED];
    unsigned noted_count;
    bool has_met_taint;             /* in the latest block */
    bool tainted_blocks[MAX_SITES]; /* by first site */
    unsigned page_count;
    struct secret_page pages[MAX_PAGES];
    struct comparisons comparisons;
};

static inline bool is_on_stack(const struct report *report, uint64_t address)
{
    return report->highest_frame && address - report->highest_frame + STACK_REACH < 2 * STACK_REACH;
}

/* Ask is_on_stack again at the end: until the main thread has run, another's stack stands in. */
static inline void note_offset(struct report *report, uint64_t address)
{
    if (is_on_stack(report, address) && address > report->offset_address)
        report->offset_address = address;
}

/* The secret has decided something that taint does not follow. */
static inline void note_branch(struct report *report)
{
    report->has_branched = true;
    report->branched_unobserved |= !report->is_observed;
}

static inline void report_forget_kinds(struct report *report)
{
    report->kinds[PLANE_SECRET] = report->kinds[PLANE_VARYING] = 0;
}

/* Call before a block is replayed. */
void report_block(struct report *report, const struct record *block);

/* Only the plane of the secret makes findings. */
void report_leak(struct report *report, enum plane_number plane, const struct site *site,
                 enum leak_kind kind, unsigned observers);

/* A secret address whose `bits` vary. Who sees those depends on where its object lies. */
void report_address(struct report *report, enum plane_number plane, const struct site *site,
                    uint64_t address, uint64_t bits);

#endif

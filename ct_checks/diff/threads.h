/* Recordings with threads or signals, which are compared one thread at a time. */
#ifndef ISOTRACE_DIFF_THREADS_H
#define ISOTRACE_DIFF_THREADS_H

#include "traces/reader.h"

/* How far two recordings agree in the order in which they were made. Past that the schedule may
 * differ, and through it anything that a thread does. Positions are the first recording's. */
struct agreement {
    uint64_t in_control, in_declassified;
    unsigned first_thread, thread_count;
};

/* Reads both from where they are to their ends. */
struct agreement find_agreement(struct reader *first, struct reader *second);

/* Reads on until that thread runs. Returns false at the end. */
bool skip_to_thread(struct reader *reader, unsigned thread);

/* The next record of the thread that made the last one. */
struct record next_in_thread(struct reader *reader);

/* Whether that block enters a function in which a [[target.declassify]] entry applies. A recording
 * has no digest of what it declassifies, so the runs may differ in that. */
bool has_entry(const struct site_table *table, const struct record *block);

#endif

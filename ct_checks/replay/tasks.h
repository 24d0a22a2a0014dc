/* Registers that are not running: of other threads, and of code that a signal has interrupted.
 * Memory is the same for all. */
#ifndef ISOTRACE_TASKS_H
#define ISOTRACE_TASKS_H

#include "public_values.h"

struct task {
    uint64_t signal_frame;
    unsigned plane_count; /* 0 while it holds nothing, and so no secret */
    void *registers[2];
    struct label *labels;
    struct awaited_calls awaited;
};

struct tasks {
    struct task threads[MAX_THREADS];
    struct task *interrupted;
    size_t interrupted_count;
};

/* Returns whether the marker was one of threads or signals. */
bool tasks_apply_marker(struct tasks *tasks, struct machine *machine, struct awaited_calls *awaited,
                        const struct record *marker);

#endif

/* What a system call would wait for. */
#ifndef ISOTRACE_WAITS_H
#define ISOTRACE_WAITS_H

#include "schedule.h"

/* Given the address of a timespec, or 0 for none. Every clock shows the same time. */
uint64_t deadline_at(uint64_t timespec, bool is_absolute);

/* Its deadline is 0 if the call is none that can block, or a futex. */
struct wait wait_of(uint64_t number, const uint64_t arguments[6]);

#endif

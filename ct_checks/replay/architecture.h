/* All that the replay knows of an architecture. Each has a folder here, with a stepper for its
 * instructions and a main() that passes this description to replay_main. */
#ifndef ISOTRACE_ARCHITECTURE_H
#define ISOTRACE_ARCHITECTURE_H

#include "traces/sites.h"

#include <stdbool.h>
#include <stddef.h>

#define SYSCALL_ARGUMENTS 6

struct machine;
struct plane;

struct architecture {
    /* Of a plane's `registers`. They start as zeros, which must mean that nothing is secret, and
     * are copied bytewise when the second plane begins. */
    size_t register_bytes;

    /* Where in them a system call's words have their taint, in 8 bytes each. */
    uint16_t syscall_arguments[SYSCALL_ARGUMENTS], syscall_result;

    /* The same for the registers that a site's `has_arguments` means, and for a function's result.
     */
    uint16_t call_arguments[ARGUMENT_WORDS], call_result;

    /* Replays `count` consecutive sites in every plane: reports what each leaks, then moves the
     * taint. `words` are the values that were recorded for them. */
    void (*step)(struct machine *machine, const struct site *sites, unsigned count,
                 const uint64_t *words);

    /* Unrecorded code has run: keeps the taint, but nothing that was concluded about values. */
    void (*forget_values)(void *registers);

    /* Null unless its recorder follows signal handlers. The first puts the registers' taint into
     * the signal's frame. The second takes that of the general ones back, and returns whether the
     * secret decides where the program goes on. */
    void (*enter_handler)(struct plane *plane, uint64_t frame, uint64_t size);
    bool (*leave_handler)(struct plane *plane, uint64_t frame);

    /* For terms/ alone: a site's rule of micro/rule.h, and the taint of one of its slots. */
    const void *(*lifted_rule)(const struct machine *machine, const struct site *site);
    uint64_t (*taint_of_slot)(const void *registers, unsigned slot);
};

#endif

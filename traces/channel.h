/* The records and numbers that pass between the checker and a target's process, in which
 * harness/driver.c and the recorder speak. analysis/isotrace/engines/layout.py mirrors this header,
 * and a test holds the two together. */
#ifndef ISOTRACE_TRACES_CHANNEL_H
#define ISOTRACE_TRACES_CHANNEL_H

#include "sites.h"

#define MAX_INPUT_SIZE (1 << 20) /* of the secret, and of the public input */
#define STATUS_REFUSED 2         /* with which a recorder ends a run that it cannot follow */

/* The first thing that a recorder receives. An empty path names no file. */
struct recorder_files {
    char prelude_path[MAX_PATH_BYTES];  /* gets the values from the first secret to the set-up's end
                                         */
    char change_path[MAX_PATH_BYTES];   /* holds a struct change */
    char markings_path[MAX_PATH_BYTES]; /* with a change: gets a struct marking for all it covers */
    char declassified_path[MAX_PATH_BYTES]; /* with a change: see enum purpose */
    char events_path[MAX_PATH_BYTES];       /* with a change: gets a whole program's events */
    /* Gets the replay's answers to a whole program. With a change, it gives them again. */
    char answered_path[MAX_PATH_BYTES];
};

enum purpose {
    PURPOSE_REFERENCE, /* the run's declassified bytes are kept in a file */
    PURPOSE_CHANGED,
    PURPOSE_CONTROL, /* they are replaced by the kept ones, and the marked bytes by the change */
};

/* Followed by a byte to xor into each marked byte. */
struct change {
    uint64_t most_stream_bytes; /* ends a run that the change keeps from ending; 0 for no limit */
    uint64_t purpose;
};

/* Followed by these bytes, as the change left them. */
struct marking {
    uint64_t address;
    uint32_t size;
    uint32_t bits; /* those that are secret in each byte */
};

/* Asks for one run. Followed by the secret, its secret bits and the public input. */
struct command {
    uint32_t detail;
    uint32_t for_memcheck;
    uint32_t is_last; /* it runs without a fork, which real threads would not survive */
    char stream_path[MAX_PATH_BYTES]; /* empty if nothing is streamed */
    char output_path[MAX_PATH_BYTES];
};

/* The bits of the message "drew". */
enum drawn { DRAWN_RANDOMNESS = 1, DRAWN_TIME = 2, DRAWN_PID = 4, DRAWN_BEFORE_RUNS = 8 };

/* The bits of the message "tasks". */
enum tasks {
    NO_TASKS = 0,
    TASKS_THREADS = 1,
    TASKS_FROM_BEFORE = 2, /* some were alive when the observed call began */
    TASKS_LEFT_AT_END = 4, /* or when it ended */
    TASKS_HANDLER = 8,     /* of a signal */
    TASKS_INTERRUPTED = 16 /* by one that the target did not send itself, such as a timer's */
};

#endif

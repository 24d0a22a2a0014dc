/* What all recorders share. It uses no libc, so that it links into a Valgrind tool.
 *
 * An engine takes each site's probes into `recorder`, and reports requests, system calls and the
 * instructions that read the outside world. See docs/contributing/architecture.md. */
#ifndef ISOTRACE_RECORDER_H
#define ISOTRACE_RECORDER_H

#include "requests.h"
#include "stream.h"

#include <stdbool.h>

struct recorder {
    uint64_t *cursor; /* where the next word goes */
    uint64_t *limit;  /* flush when past it; RECORDER_SLACK words still fit behind it */
    uint64_t hash;
    enum detail detail;
    const struct site_table *table;
    unsigned word_size; /* the target's; an engine sets these two if they are not 8 and 0 */
    uint64_t mode_bits; /* of a site's address, which name an instruction set and no byte */
    /* An engine sets these if it can; otherwise such a target is refused. */
    bool follows_handlers, follows_changed_code;
};

#define RECORDER_SLACK (4 * MAX_BLOCK_WORDS)

extern struct recorder recorder;

/* Maps the site table, at `place` unless that is null. The channel begins with a
 * struct recorder_files. */
void recorder_start(int channel, const char *table_path, void *place);

/* The run of sites that starts at `address`. Ends the process if there can be none. */
const struct site *recorder_run_at(uint64_t address);

/* The same for code that may change: the one that memory holds now. */
const struct site *recorder_run_held_at(uint64_t address);

/* Whether memory holds the instruction that `site` was decoded from. */
bool recorder_holds(const struct site *site);

/* Ends the process unless it does, and no store can change it. */
void recorder_verify(const struct site *site);

void recorder_flush(void);

/* Given where the request's words are. Returns whether it was one of ours. */
bool recorder_request(uint64_t address, uint64_t *answer);

/* Call before every system call, and after it; the second returns the result to deliver. */
void recorder_before_syscall(uint64_t number, const uint64_t arguments[6]);
int64_t recorder_after_syscall(uint64_t number, const uint64_t arguments[6], int64_t result);

/* Call before a signal handler of the target's runs. */
void recorder_before_handler(int signal);

/* For an engine that follows handlers: once the frame is placed, and when it is given back.
 * `is_restored` is false if the handler has changed more of it than the engine restores. */
void recorder_enter_handler(uint64_t frame, uint64_t size);
void recorder_leave_handler(uint64_t frame, bool is_restored);

/* Whether the bytes there can change without a store to them. */
bool recorder_is_window(uint64_t address);

/* Call before recording an instruction that draws randomness: the recording may begin with it. */
void recorder_expect_random(void);

/* What the instructions for randomness and for the cycle count deliver. */
uint64_t recorder_random(void);
uint64_t recorder_ticks(void);

/* Tells the checker that this run cannot be recorded, and ends the process. */
_Noreturn void recorder_refuse(const char *reason, uint64_t number);

/* ---- Supplied by the engine ---- */

/* Called at every REQUEST_DETAIL, and whenever the detail changes. */
void engine_use_detail(enum detail detail, bool changed);

/* A system call of the recorder's own. Returns the result, or minus the error number. */
int64_t engine_syscall(uint64_t number, const uint64_t arguments[6]);

/* These copy from and to the target's memory. Where that is not allowed, they return false or end
 * the process as the target's own access would. */
bool engine_read(void *into, uint64_t address, uint64_t size);
bool engine_write(uint64_t address, const void *from, uint64_t size);

#endif

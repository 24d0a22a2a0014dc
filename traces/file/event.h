/* One event of a trace file, as docs/trace-files.md defines it.
 * analysis/isotrace/tracefile/events.py mirrors this header, and a test holds the two together. */
#ifndef ISOTRACE_EVENT_H
#define ISOTRACE_EVENT_H

#include <stdint.h>

enum event_kind {
    EVENT_READ,
    EVENT_WRITE,
    EVENT_PREFETCH,
    EVENT_IDLE_LANE,
    EVENT_BRANCH,
    EVENT_CALL,
    EVENT_RETURN,
    EVENT_REPEAT,
    EVENT_OPERAND,
};

struct event {
    uint32_t site;
    uint16_t size;
    uint8_t kind;
    uint8_t lane;
    uint64_t value;
};

/* An address inside module n is stored as n << MODULE_SHIFT plus its offset there. */
#define MODULE_SHIFT 48

/* event.c passes the events to standard output; digest.c and lines.c pass less. */
void start_events(void);
void put_event(struct event event);
void flush_events(void);

#endif

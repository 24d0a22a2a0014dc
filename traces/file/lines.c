/* In place of event.c: prints the number of each cache line that is accessed, as a word, at least
 * once. */
#include "event.h"
#include "traces/reader.h"

#include <stdio.h>

#define LINE_BYTES   64
#define RECENT_LINES (1 << 16)

static uint64_t recent_plus_one[RECENT_LINES];

void start_events(void)
{
}

void put_event(struct event event)
{
    if (event.kind > EVENT_PREFETCH)
        return;
    uint64_t more = (event.value % LINE_BYTES + (event.size ? event.size - 1 : 0)) / LINE_BYTES;
    for (uint64_t line = event.value / LINE_BYTES, last = line + more; line <= last; line++) {
        if (recent_plus_one[line % RECENT_LINES] != line + 1)
            (void)fwrite(&line, sizeof line, 1, stdout);
        recent_plus_one[line % RECENT_LINES] = line + 1;
    }
}

void flush_events(void)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        fail("cannot pass the lines on");
}

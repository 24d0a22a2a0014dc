#define _GNU_SOURCE
#include "event.h"

#include "traces/reader.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define BUFFERED_EVENTS 4096
#define PIPE_BYTES      (1 << 20)

static struct event buffer[BUFFERED_EVENTS];
static size_t buffered;

void start_events(void)
{
    (void)fcntl(STDOUT_FILENO, F_SETPIPE_SZ, PIPE_BYTES);
}

void put_event(struct event event)
{
    buffer[buffered++] = event;
    if (buffered == BUFFERED_EVENTS)
        flush_events();
}

void flush_events(void)
{
    if (fwrite(buffer, sizeof *buffer, buffered, stdout) != buffered || fflush(stdout) != 0)
        fail("cannot pass the events on");
    buffered = 0;
}

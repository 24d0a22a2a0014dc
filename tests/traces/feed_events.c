/* Gives a sink of traces/file/ the events of a file, in place of those of a recording. */
#include "traces/file/event.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (!file)
        return 2;
    start_events();
    for (struct event event; fread(&event, sizeof event, 1, file) == 1;)
        put_event(event);
    flush_events();
    return fclose(file) != 0;
}

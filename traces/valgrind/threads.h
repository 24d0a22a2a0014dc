/* What traces/threads needs of Valgrind, which itself sees a single thread. */
#ifndef ISOTRACE_VALGRIND_THREADS_H
#define ISOTRACE_VALGRIND_THREADS_H

#include "pub_tool_tooliface.h"

void follow_threads(void);

/* Adds the exits at which a turn can end. */
IRSB *instrument_turns(IRSB *block);

#endif

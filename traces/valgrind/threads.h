/* What traces/threads needs of Valgrind, which itself sees a single thread. */
#ifndef ISOTRACE_VALGRIND_THREADS_H
#define ISOTRACE_VALGRIND_THREADS_H

#include "pub_tool_tooliface.h"

/* Registers the callbacks for threads and for signal handlers. */
void follow_threads(void);

/* Adds the exits at which a turn can end. */
IRSB *instrument_turns(IRSB *block);

#endif

/* The frames that Valgrind builds for signal handlers. */
#ifndef ISOTRACE_SIGNAL_FRAMES_H
#define ISOTRACE_SIGNAL_FRAMES_H

#include "pub_tool_basics.h"

void follow_signal_frames(void);

/* Call before the core restores the registers from it. */
void leave_signal_frame(Addr frame);

#endif

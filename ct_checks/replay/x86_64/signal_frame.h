/* The frame in which Linux keeps the registers while a signal's handler runs. See
 * struct architecture. */
#ifndef ISOTRACE_X86_64_SIGNAL_FRAME_H
#define ISOTRACE_X86_64_SIGNAL_FRAME_H

#include "cpu.h"

void write_signal_frame(struct plane *plane, uint64_t frame, uint64_t size);
bool read_signal_frame(struct plane *plane, uint64_t frame);

#endif

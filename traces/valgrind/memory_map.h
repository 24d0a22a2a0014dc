/* The target's view of /proc/self/maps, which glibc reads to find the main stack. The real one
 * shows Valgrind's own memory too, and that differs from run to run. */
#ifndef ISOTRACE_MEMORY_MAP_H
#define ISOTRACE_MEMORY_MAP_H

#include "pub_tool_basics.h"

/* After the target has opened `path` as `file`. */
void replace_if_memory_map(const HChar *path, Int file);

#endif

/* Code that can change while it stays executable. The core tests for that at the start of each
 * translation, but by default not in a mapped file, where the test would only cost time. */
#ifndef ISOTRACE_CHANGING_CODE_H
#define ISOTRACE_CHANGING_CODE_H

#include "pub_tool_tooliface.h"

Bool may_change(Addr code);

/* Whether a translation from there lacks the test although its code may change. */
Bool needs_test_for_changes(Addr code);

/* In place of such a translation: one that discards itself. From now on all have the test. */
IRSB *translate_again_with_test(const IRSB *block, Addr start);

#endif

#ifndef ISOTRACE_VALGRIND_CARRIES_H
#define ISOTRACE_VALGRIND_CARRIES_H

#include "ir.h"

/* A statement with the same effect, which may need others that are added to `out`. */
IRStmt *with_inline_carry(IRSB *out, IRStmt *statement);

#endif

/* Building flat IR: each result is bound to a temporary in `out`. */
#ifndef ISOTRACE_VALGRIND_IR_H
#define ISOTRACE_VALGRIND_IR_H

#include "core.h"
#include "pub_tool_tooliface.h"

static inline IRExpr *constant(ULong value)
{
    return IRExpr_Const(IRConst_U64(value));
}

static inline IRExpr *bind(IRSB *out, IRExpr *expression)
{
    IRTemp temporary = newIRTemp(out->tyenv, typeOfIRExpr(out->tyenv, expression));
    addStmtToIRSB(out, IRStmt_WrTmp(temporary, expression));
    return IRExpr_RdTmp(temporary);
}

static inline IRExpr *binary(IRSB *out, IROp operation, IRExpr *left, IRExpr *right)
{
    return bind(out, IRExpr_Binop(operation, left, right));
}

static inline IRExpr *shift(IRSB *out, IROp operation, IRExpr *value, UChar count)
{
    return count ? binary(out, operation, value, IRExpr_Const(IRConst_U8(count))) : value;
}

#endif

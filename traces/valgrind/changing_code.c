#include "changing_code.h"

#include "core.h"
#include "pub_tool_aspacemgr.h"
#include "pub_tool_libcbase.h"
#include "traces/recorder.h"

/* Then the checker cannot read its code from a file. */
static Bool is_deleted(const NSegment *segment)
{
    const HChar *name = VG_(am_get_filename)(segment);
    return name && VG_(strstr)(name, " (deleted)");
}

Bool may_change(Addr code)
{
    const NSegment *segment = VG_(am_find_nsegment)(code);
    return !segment || segment->kind == SkAnonC || segment->kind == SkShmC || segment->hasW ||
           recorder_is_window(code) || is_deleted(segment);
}

Bool needs_test_for_changes(Addr code)
{
    return VG_(clo_smc_check) != CHECK_ALL_CODE && may_change(code) &&
           VG_(am_find_nsegment)(code)->kind == SkFileC;
}

IRSB *translate_again_with_test(const IRSB *block, Addr start)
{
    VG_(clo_smc_check) = CHECK_ALL_CODE;
    IRSB *out = deepCopyIRSBExceptStmts(block);
    addStmtToIRSB(out, IRStmt_Put(GUEST(CMSTART), mkIRExpr_HWord(start)));
    addStmtToIRSB(out, IRStmt_Put(GUEST(CMLEN), mkIRExpr_HWord(1)));
    out->next = mkIRExpr_HWord(start);
    out->jumpkind = Ijk_InvalICache;
    return out;
}

#include "memory_map.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcprint.h"
#include "raw_syscall.h"
#include "traces/sites.h"

#define MAX_SEGMENTS 30000 /* as in the core */

static void write_line(Long file, const NSegment *segment)
{
    static HChar line[2 * MAX_PATH_BYTES];
    const HChar *name = segment->kind == SkFileC ? VG_(am_get_filename)(segment) : NULL;
    UInt size = VG_(snprintf)(line, sizeof line, "%08lx-%08lx %c%c%cp %08llx 00:00 %llu %s\n",
                              segment->start, segment->end + 1, segment->hasR ? 'r' : '-',
                              segment->hasW ? 'w' : '-', segment->hasX ? 'x' : '-',
                              (ULong)segment->offset, segment->ino, name ? name : "");
    RAW_SYSCALL(SYS_write, file, (uintptr_t)line, size);
}

void replace_if_memory_map(const HChar *path, Int file)
{
    static Addr starts[MAX_SEGMENTS];
    if (VG_(strcmp)(path, "/proc/self/maps"))
        return;
    Long copy = RAW_SYSCALL(SYS_memfd_create, (uintptr_t)"maps", 0);
    Int count = VG_(am_get_segment_starts)(SkAnonC | SkFileC | SkShmC, starts, MAX_SEGMENTS);
    for (Int n = 0; n < count; n++)
        write_line(copy, VG_(am_find_nsegment)(starts[n]));
    RAW_SYSCALL(SYS_lseek, copy, 0, 0);
    RAW_SYSCALL(SYS_dup2, copy, file);
    RAW_SYSCALL(SYS_close, copy);
}

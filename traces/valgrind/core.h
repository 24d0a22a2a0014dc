/* Parts of Valgrind's core that have no public header. */
#ifndef ISOTRACE_VALGRIND_CORE_H
#define ISOTRACE_VALGRIND_CORE_H

#include "libvex_guest_amd64.h"
#include "pub_tool_basics.h"
#include "pub_tool_vki.h"

#include <sys/syscall.h>

#define GUEST(field) ((Int) __builtin_offsetof(VexGuestAMD64State, guest_##field))

extern Bool VG_(translate)(ThreadId, Addr, Bool debugging, Int verbosity, ULong blocks_done,
                           Bool allow_redirection);
extern void VG_(discard_translations)(Addr, ULong size, const HChar *reason);
extern Bool VG_(search_transtab)(Addr *host_code, void *sector, void *entry, Addr, Bool update);

extern SysRes VG_(do_sys_sigaltstack)(ThreadId, vki_stack_t *stack, vki_stack_t *old);
extern SysRes VG_(do_sys_sigprocmask)(ThreadId, Int how, vki_sigset_t *set, vki_sigset_t *old);
extern void VG_(poll_signals)(ThreadId);

extern UWord *VG_(client_auxv);

/* Which translations test whether their code has changed: --smc-check. */
extern enum { CHECK_NO_CODE, CHECK_STACK, CHECK_ALL_CODE, CHECK_ALL_BUT_FILES } VG_(clo_smc_check);

/* Of tool.c. No translation may be running. */
void discard_all_translations(void);

#endif

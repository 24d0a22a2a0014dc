#include "threads.h"

#include "ir.h"
#include "pub_tool_machine.h"
#include "signal_frames.h"
#include "traces/threads/threads.h"

#define SYSCALL_BYTES 2
#define SS_OFF        2

/* The first members of the guest state are the dispatcher's. */
#define FIRST_REGISTER GUEST(RAX)
#define REGISTER_BYTES (sizeof(VexGuestAMD64State) - FIRST_REGISTER)

struct context {
    VexGuestAMD64State registers;
    vki_sigset_t blocked;
    vki_stack_t signal_stack;
};

static struct context contexts[MAX_THREADS];
static ThreadId real_thread = 1;
static Bool has_taken_call;

static ULong guest_word(Int offset)
{
    ULong word;
    VG_(get_shadow_regs_area)(real_thread, (UChar *)&word, 0, offset, sizeof word);
    return word;
}

static void set_guest_word(Int offset, ULong word)
{
    VG_(set_shadow_regs_area)(real_thread, 0, offset, sizeof word, (const UChar *)&word);
}

static void save(struct context *context)
{
    VG_(get_shadow_regs_area)(real_thread, (UChar *)&context->registers + FIRST_REGISTER, 0,
                              FIRST_REGISTER, REGISTER_BYTES);
    VG_(do_sys_sigprocmask)(real_thread, VKI_SIG_SETMASK, NULL, &context->blocked);
    VG_(do_sys_sigaltstack)(real_thread, NULL, &context->signal_stack);
}

/* The core refuses to change a signal stack that is in use, and keeps the bounds of one that is
 * switched off. */
static void use_signal_stack(vki_stack_t stack)
{
    vki_stack_t unmapped = {.ss_sp = NULL, .ss_size = VKI_PAGE_SIZE};
    set_guest_word(GUEST(RSP), ~0ULL);
    VG_(do_sys_sigaltstack)(real_thread, &unmapped, NULL);
    stack.ss_flags &= SS_OFF;
    VG_(do_sys_sigaltstack)(real_thread, &stack, NULL);
}

void engine_switch_thread(unsigned from, unsigned to)
{
    struct context *next = &contexts[to];
    save(&contexts[from]);
    use_signal_stack(next->signal_stack);
    VG_(do_sys_sigprocmask)(real_thread, VKI_SIG_SETMASK, &next->blocked, NULL);
    VG_(set_shadow_regs_area)(real_thread, 0, FIRST_REGISTER, REGISTER_BYTES,
                              (const UChar *)&next->registers + FIRST_REGISTER);
}

void engine_copy_thread(unsigned to, uint64_t stack, const uint64_t *thread_pointer)
{
    struct context *copy = &contexts[to];
    save(copy);
    copy->signal_stack.ss_flags = SS_OFF;
    copy->registers.guest_RSP = stack;
    if (thread_pointer)
        copy->registers.guest_FS_CONST = *thread_pointer;
}

void engine_return_from_call(int64_t result)
{
    set_guest_word(GUEST(RAX), result);
}

void engine_repeat_call(void)
{
    set_guest_word(GUEST(RIP), guest_word(GUEST(RIP)) - SYSCALL_BYTES);
}

uint64_t engine_blocked_signals(void)
{
    vki_sigset_t blocked;
    VG_(do_sys_sigprocmask)(real_thread, VKI_SIG_SETMASK, NULL, &blocked);
    return blocked.sig[0];
}

void engine_deliver_signal(void)
{
    VG_(poll_signals)(real_thread);
}

static void read_arguments(uint64_t arguments[6])
{
    const Int offsets[6] = {GUEST(RDI), GUEST(RSI), GUEST(RDX), GUEST(R10), GUEST(R8), GUEST(R9)};
    for (unsigned n = 0; n < 6; n++)
        arguments[n] = guest_word(offsets[n]);
}

static ULong takes_call(void)
{
    uint64_t number = guest_word(GUEST(RAX)), arguments[6];
    read_arguments(arguments);
    if (number == SYS_rt_sigreturn)
        leave_signal_frame(guest_word(GUEST(RSP)) - sizeof(Addr));
    return has_taken_call = threads_take_call(number, arguments);
}

/* Here no translation is running, so the registers may change. */
static void after_client_code(ThreadId thread, ULong blocks_done)
{
    (void)thread, (void)blocks_done;
    if (has_taken_call) {
        uint64_t arguments[6];
        Bool had_threads = threads_have_started();
        has_taken_call = False;
        read_arguments(arguments);
        threads_make_call(guest_word(GUEST(RAX)), arguments);
        if (threads_have_started() != had_threads)
            discard_all_translations();
    } else if (threads_blocks_left < 0 && threads_blocks_left != ENDS_TURN) {
        threads_pass_turn();
    }
}

static void leave_if(IRSB *block, IROp comparison, IRExpr *word, Addr to)
{
    IRExpr *guard = bind(block, IRExpr_Binop(comparison, word, mkIRExpr_HWord(0)));
    addStmtToIRSB(block, IRStmt_Exit(guard, Ijk_Yield, IRConst_U64(to), GUEST(RIP)));
}

static void count_block(IRSB *block, Addr start)
{
    IRExpr *counter = mkIRExpr_HWord((HWord)&threads_blocks_left);
    IRExpr *before = bind(block, IRExpr_Load(Iend_LE, Ity_I64, counter));
    IRExpr *left = bind(block, IRExpr_Binop(Iop_Sub64, before, mkIRExpr_HWord(1)));
    addStmtToIRSB(block, IRStmt_Store(Iend_LE, counter, left));
    leave_if(block, Iop_CmpLT64S, left, start);
}

static void offer_call(IRSB *block, Addr after)
{
    IRTemp is_taken = newIRTemp(block->tyenv, Ity_I64);
    IRDirty *call = unsafeIRDirty_1_N(is_taken, 0, "takes_call", VG_(fnptr_to_fnentry)(takes_call),
                                      mkIRExprVec_0());
    call->nFxState = 1;
    call->fxState[0].fx = Ifx_Read;
    call->fxState[0].offset = GUEST(RAX);
    call->fxState[0].size = GUEST(CC_OP) - GUEST(RAX);
    call->fxState[0].nRepeats = call->fxState[0].repeatLen = 0;
    addStmtToIRSB(block, IRStmt_Dirty(call));
    leave_if(block, Iop_CmpNE64, IRExpr_RdTmp(is_taken), after);
}

IRSB *instrument_turns(IRSB *block)
{
    if (!threads_have_started() && block->jumpkind != Ijk_Sys_syscall)
        return block;
    IRSB *out = deepCopyIRSBExceptStmts(block);
    Addr end = 0;
    for (Int i = 0; i < block->stmts_used; i++) {
        IRStmt *statement = block->stmts[i];
        /* After the core's test for changed code, which fails in some runs and not in others. */
        if (statement->tag == Ist_IMark && !end && threads_have_started())
            count_block(out, statement->Ist.IMark.addr);
        if (statement->tag == Ist_IMark)
            end = statement->Ist.IMark.addr + statement->Ist.IMark.len;
        addStmtToIRSB(out, statement);
    }
    if (block->jumpkind == Ijk_Sys_syscall)
        offer_call(out, end);
    if (block->jumpkind == Ijk_Yield) /* pause, in a loop that waits for another thread */
        addStmtToIRSB(out, IRStmt_Store(Iend_LE, mkIRExpr_HWord((HWord)&threads_blocks_left),
                                        mkIRExpr_HWord(ENDS_TURN)));
    return out;
}

void follow_threads(void)
{
    VG_(track_stop_client_code)(after_client_code);
}

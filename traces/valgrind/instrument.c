/* Turns site probes into inline IR.
 *
 * Addresses come from the guest's registers by the site table's formula, never from VEX's own
 * loads and stores: VEX drops dead loads and prefetches, and invents accesses for bt. */
#include "instrument.h"

#include "carries.h"
#include "changing_code.h"
#include "ir.h"
#include "pub_tool_machine.h"
#include "traces/recorder.h"
#include "traces/x86_64/sites.h"

#define GPR_COUNT 16

/* VEX's own helper; it has no public header. */
extern ULong amd64g_calculate_rflags_all(ULong operation, ULong first, ULong second, ULong third);

/* The block being built: consecutive sites that control cannot leave in between. */
struct builder {
    IRSB *out;
    const struct site *last; /* null between blocks */
    IRConst *block_word;     /* its count grows with each site */
    IRExpr *cursor, *hash;
    ULong words;
    IRExpr *gprs[GPR_COUNT]; /* values already at hand */
    IRStmt *repairs[2];      /* to follow the current instruction, which then ends the superblock */
    Bool may_have_changed_code; /* it then ends it too, since changes are looked for at the start */
};

static IRExpr *plus(struct builder *b, IRExpr *value, ULong offset)
{
    return offset ? binary(b->out, Iop_Add64, value, constant(offset)) : value;
}

static IRExpr *guest_word(struct builder *b, Int offset)
{
    return bind(b->out, IRExpr_Get(offset, Ity_I64));
}

static IRExpr *gpr(struct builder *b, unsigned number)
{
    if (!b->gprs[number])
        b->gprs[number] = guest_word(b, GUEST(RAX) + 8 * (Int)number);
    return b->gprs[number];
}

static IRExpr *load(struct builder *b, IRExpr *address, unsigned size)
{
    static const IROp widen[] = {Iop_8Uto64, Iop_16Uto64, Iop_32Uto64};
    IRExpr *value = bind(b->out, IRExpr_Load(Iend_LE, integerIRTypeOfSize((Int)size), address));
    return size == 8 ? value : bind(b->out, IRExpr_Unop(widen[size / 2], value));
}

static void store(struct builder *b, IRExpr *address, IRExpr *value)
{
    addStmtToIRSB(b->out, IRStmt_Store(Iend_LE, address, value));
}

static IRExpr *address_of(struct builder *b, const struct site *site, unsigned access)
{
    const struct formula *formula = &recipe_of(site)->formulas[access];
    IRExpr *address = constant(formula->displacement);
    if (formula->base == REGISTER_RIP)
        address = constant(site->address + site->length + formula->displacement);
    else if (formula->base != REGISTER_NONE)
        address = plus(b, gpr(b, formula->base), formula->displacement);
    if (formula->index != REGISTER_NONE)
        address = binary(b->out, Iop_Add64, address,
                         shift(b->out, Iop_Shl64, gpr(b, formula->index), formula->scale_shift));
    if (formula->is_32_bit)
        address = binary(b->out, Iop_And64, address, constant(0xffffffff));
    if (formula->segment != SEGMENT_NONE) {
        Int base = formula->segment == SEGMENT_FS ? GUEST(FS_CONST) : GUEST(GS_CONST);
        address = binary(b->out, Iop_Add64, address, guest_word(b, base));
    }
    return address;
}

static IRExpr *flags(struct builder *b)
{
    IRExpr **thunk = mkIRExprVec_4(guest_word(b, GUEST(CC_OP)), guest_word(b, GUEST(CC_DEP1)),
                                   guest_word(b, GUEST(CC_DEP2)), guest_word(b, GUEST(CC_NDEP)));
    return bind(b->out, mkIRExprCCall(Ity_I64, 0, "amd64g_calculate_rflags_all",
                                      (void *)amd64g_calculate_rflags_all, thunk));
}

static IRExpr *probed_word(struct builder *b, const struct site *site, const struct probe *probe,
                           unsigned word)
{
    switch (probe->kind) {
    case PROBE_ADDRESS:
        return address_of(b, site, probe->number);
    case PROBE_MEMORY:
        return load(b, plus(b, address_of(b, site, probe->number), 8 * word),
                    probe->size < 8 ? probe->size : 8);
    case PROBE_GPR:
        return gpr(b, probe->number);
    case PROBE_VECTOR:
        return guest_word(b, GUEST(YMM0) + 32 * probe->number + 8 * (Int)word);
    case PROBE_FLAGS:
        return flags(b);
    default: /* Valgrind runs no instruction that has an opmask */
        recorder_refuse("undecoded", site->address);
    }
}

static void mix_in(struct builder *b, IRExpr *word)
{
    IRExpr *sum = binary(b->out, Iop_Add64, b->hash, word);
    IRExpr *product = binary(b->out, Iop_Mul64, sum, constant(MIX_FACTOR));
    b->hash = binary(b->out, Iop_Xor64, product, shift(b->out, Iop_Shr64, product, MIX_SHIFT));
}

static void emit(struct builder *b, IRExpr *word)
{
    if (recorder.detail >= DETAIL_EVENTS)
        store(b, plus(b, b->cursor, 8 * b->words++), word);
}

static void flush_if_full(struct builder *b)
{
    IRExpr *cursor = load(b, constant((ULong)&recorder.cursor), 8);
    IRDirty *call = unsafeIRDirty_0_N(0, "recorder_flush", VG_(fnptr_to_fnentry)(recorder_flush),
                                      mkIRExprVec_0());
    call->guard = binary(b->out, Iop_CmpLT64U, constant((ULong)recorder.limit), cursor);
    call->mFx = Ifx_Modify;
    call->mAddr = constant((ULong)&recorder.cursor);
    call->mSize = sizeof recorder.cursor;
    addStmtToIRSB(b->out, IRStmt_Dirty(call));
}

static void open_block(struct builder *b, const struct site *first)
{
    b->block_word = IRConst_U64(first - recorder.table->sites);
    b->words = 0;
    if (recorder.detail >= DETAIL_EVENTS) {
        flush_if_full(b);
        b->cursor = load(b, constant((ULong)&recorder.cursor), 8);
        emit(b, IRExpr_Const(b->block_word));
    }
    if (recorder.detail < DETAIL_VALUES) {
        b->hash = load(b, constant((ULong)&recorder.hash), 8);
        mix_in(b, IRExpr_Const(b->block_word));
    }
}

static void close_block(struct builder *b)
{
    if (!b->last)
        return;
    if (recorder.detail >= DETAIL_EVENTS)
        store(b, constant((ULong)&recorder.cursor), plus(b, b->cursor, 8 * b->words));
    if (recorder.detail < DETAIL_VALUES)
        store(b, constant((ULong)&recorder.hash), b->hash);
    b->last = NULL;
}

static void take_probes(struct builder *b, const struct site *site)
{
    Bool hashing = recorder.detail < DETAIL_VALUES;
    for (unsigned number = 0; hashing && number < GPR_COUNT; number++)
        if (recipe_of(site)->hashed_gprs >> number & 1)
            mix_in(b, gpr(b, number));
    for (unsigned n = 0; n < (hashing ? site->event_probes : site->value_probes); n++) {
        const struct probe *probe = &site->probes[n];
        if (probe->kind == PROBE_ADDRESS && recorder.detail == DETAIL_HASH)
            continue;
        for (unsigned word = 0; word < probe_words(probe); word++) {
            IRExpr *value = probed_word(b, site, probe, word);
            emit(b, value);
            if (hashing && probe->kind != PROBE_ADDRESS)
                mix_in(b, value);
        }
    }
}

/* Valgrind 3.19 clears the rest of rax in the short form of a 16-bit xchg. */
static Bool is_misrun(const struct site *site)
{
    const uint8_t last = site->code[site->length - 1];
    if (site->code[0] != 0x66 || (last & 0xf8) != 0x90)
        return False;
    return site->length == 2 ? last != 0x90 : site->length == 3 && (site->code[1] & 0xf8) == 0x40;
}

/* Valgrind 3.19 clears the upper lanes of a scalar fused multiply-add, which the CPU keeps. */
static void keep_lanes_above_fma(struct builder *b, const struct site *site)
{
    const uint8_t *code = site->code;
    while (*code == 0x67 || *code == 0x64 || *code == 0x65)
        code++;
    if (code[0] != 0xc4 || (code[1] & 0x1f) != 2 || code[3] < 0x99 || code[3] > 0xbf ||
        (code[3] & 9) != 9)
        return;
    Int vector = GUEST(YMM0) + 32 * ((code[4] >> 3 & 7) | (code[1] & 0x80 ? 0 : 8));
    b->repairs[0] = IRStmt_Put(vector + 8, guest_word(b, vector + 8));
    if (!(code[2] & 0x80))
        b->repairs[1] = IRStmt_Put(vector + 4, bind(b->out, IRExpr_Get(vector + 4, Ity_I32)));
}

static Bool stores(const struct site *site)
{
    for (unsigned n = 0; n < site->access_count; n++)
        if (site->accesses[n].use & USE_WRITE)
            return True;
    return False;
}

static void begin_instruction(struct builder *b, Addr address, UInt length)
{
    const struct site *site = b->last;
    if (site && !site->ends_run && site[1].address == address && recorder_holds(site + 1)) {
        site++;
    } else {
        close_block(b);
        site = may_change(address) ? NULL : recorder_run_at(address);
        if (!site || !recorder_holds(site))
            site = recorder_run_held_at(address);
        open_block(b, site);
    }
    if (site->length != length)
        recorder_refuse("undecoded", address);
    if (is_misrun(site))
        recorder_refuse("misrun", address);
    b->last = site;
    b->block_word->Ico.U64 += BLOCK_COUNT_ONE;
    take_probes(b, site);
    keep_lanes_above_fma(b, site);
    b->may_have_changed_code = stores(site) && may_change(address);
}

static void track_registers(struct builder *b, const IRStmt *statement)
{
    if (statement->tag == Ist_Dirty) {
        for (unsigned number = 0; number < GPR_COUNT; number++)
            b->gprs[number] = NULL;
    } else if (statement->tag == Ist_Put) {
        Int offset = statement->Ist.Put.offset - GUEST(RAX);
        IRExpr *value = statement->Ist.Put.data;
        if (offset >= 0 && offset < 8 * GPR_COUNT)
            b->gprs[offset / 8] = typeOfIRExpr(b->out->tyenv, value) == Ity_I64 ? value : NULL;
    }
}

/* An exit that raises a signal ends the run, so the block need not be complete before it. */
static Bool continues_elsewhere(const IRStmt *statement)
{
    return statement->tag == Ist_Exit && statement->Ist.Exit.jk != Ijk_SigSEGV &&
           statement->Ist.Exit.jk != Ijk_SigBUS;
}

IRSB *instrument_probes(const IRSB *original)
{
    struct builder b = {.out = deepCopyIRSBExceptStmts(original)};
    for (Int i = 0; i < original->stmts_used; i++) {
        IRStmt *statement = original->stmts[i];
        /* What follows was optimised for the values that are about to be repaired. */
        if (statement->tag == Ist_IMark && (b.repairs[0] || b.may_have_changed_code)) {
            b.out->next = constant(statement->Ist.IMark.addr);
            b.out->jumpkind = Ijk_Boring;
            break;
        }
        if (continues_elsewhere(statement))
            close_block(&b);
        addStmtToIRSB(b.out, with_inline_carry(b.out, statement));
        track_registers(&b, statement);
        /* Length 0 is an instruction that Valgrind cannot run; SIGILL follows. */
        if (statement->tag == Ist_IMark && statement->Ist.IMark.len)
            begin_instruction(&b, statement->Ist.IMark.addr, statement->Ist.IMark.len);
    }
    for (unsigned n = 0; n < 2 && b.repairs[n]; n++)
        addStmtToIRSB(b.out, b.repairs[n]);
    close_block(&b);
    return b.out;
}

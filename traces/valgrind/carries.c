/* The carry of a 64-bit adc, adcx or adox, as inline IR.
 *
 * VEX calls a helper for it, which branches on the carry that came in. In long arithmetic that
 * branch is mispredicted half of the time, and costs as much as all the rest of a run. */
#include "carries.h"

#include "pub_tool_libcbase.h"

#define CARRY_AT      0
#define OVERFLOW_AT   11
#define STATUS_FLAGS  0x8d5
#define OPERATIONS    128
#define COUNT(values) (sizeof(values) / sizeof *(values))

/* VEX keeps the flags as an operation, its left operand, its right one xor the carry that came in,
 * and the flags before it. */
typedef ULong flags_helper(ULong operation, ULong left, ULong right, ULong before);

/* What a helper returns: the carry at bit `at`, and these of the flags before. */
struct form {
    UChar at;
    ULong kept;
};

static const struct form forms[] = {
    {CARRY_AT, 0}, {CARRY_AT, ~(1ULL << CARRY_AT)}, {OVERFLOW_AT, ~(1ULL << OVERFLOW_AT)}};

static Bool has_form(flags_helper *helper, ULong operation, const struct form *form)
{
    static const ULong edges[] = {0, 1, 2, 0xffffffff, 1ULL << 32, 1ULL << 63, ~1ULL, ~0ULL};
    static const ULong befores[] = {0, 1 << CARRY_AT, 1 << OVERFLOW_AT, STATUS_FLAGS};
    for (const ULong *before = befores; before < befores + COUNT(befores); before++) {
        for (unsigned n = 0; n < COUNT(edges) * COUNT(edges); n++) {
            ULong left = edges[n / COUNT(edges)], right = edges[n % COUNT(edges)];
            ULong in = *before >> form->at & 1, sum = left + right;
            ULong out = sum < left || sum + in < sum;
            if (helper(operation, left, right ^ in, *before) !=
                (out << form->at | (*before & form->kept)))
                return False;
        }
    }
    return True;
}

/* No public header has the operations' numbers, so each is known by what the helper does. */
static const struct form *form_of(const IRExpr *call)
{
    static const HChar *const names[] = {"amd64g_calculate_rflags_c",
                                         "amd64g_calculate_rflags_all"};
    static struct answer {
        Bool is_known;
        const struct form *form;
    } answers[COUNT(names)][OPERATIONS];

    const IRCallee *helper = call->Iex.CCall.cee;
    for (unsigned name = 0; name < COUNT(names); name++) {
        if (VG_(strcmp)(helper->name, names[name]) || call->Iex.CCall.args[0]->tag != Iex_Const)
            continue;
        ULong operation = call->Iex.CCall.args[0]->Iex.Const.con->Ico.U64;
        if (operation >= OPERATIONS)
            return NULL;
        struct answer *answer = &answers[name][operation];
        for (unsigned n = 0; !answer->is_known && n < COUNT(forms); n++)
            if (has_form((flags_helper *)helper->addr, operation, &forms[n]))
                answer->form = &forms[n];
        answer->is_known = True;
        return answer->form;
    }
    return NULL;
}

static IRExpr *is_below(IRSB *out, IRExpr *left, IRExpr *right)
{
    return bind(out, IRExpr_Unop(Iop_1Uto64, binary(out, Iop_CmpLT64U, left, right)));
}

IRStmt *with_inline_carry(IRSB *out, IRStmt *statement)
{
    if (statement->tag != Ist_WrTmp || statement->Ist.WrTmp.data->tag != Iex_CCall)
        return statement;
    const struct form *form = form_of(statement->Ist.WrTmp.data);
    if (!form)
        return statement;
    IRExpr **arguments = statement->Ist.WrTmp.data->Iex.CCall.args;
    IRExpr *left = arguments[1], *before = arguments[3];
    IRExpr *in = binary(out, Iop_And64, shift(out, Iop_Shr64, before, form->at), constant(1));
    IRExpr *sum = binary(out, Iop_Add64, left, binary(out, Iop_Xor64, arguments[2], in));
    IRExpr *carry = binary(out, Iop_Or64, is_below(out, sum, left),
                           is_below(out, binary(out, Iop_Add64, sum, in), sum));
    IRExpr *kept = binary(out, Iop_And64, before, constant(form->kept));
    return IRStmt_WrTmp(statement->Ist.WrTmp.tmp,
                        IRExpr_Binop(Iop_Or64, kept, shift(out, Iop_Shl64, carry, form->at)));
}

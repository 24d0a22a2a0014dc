#include "step.h"

#include "ct_checks/replay/kernel.h"

/* `in_both` is a constant wherever it is passed, so that one plane costs nothing for the other. */
#define FOR_PLANES(number, in_both)                                                                \
    for (int(number) = (in_both); (number) >= PLANE_SECRET; (number)--)

INLINED struct slots *slots_in(const struct step *step, enum plane_number plane)
{
    return plane == PLANE_SECRET ? step->secret : step->varying;
}

INLINED uint64_t *taint_in(const struct step *step, enum plane_number plane)
{
    return slots_in(step, plane)->taint;
}

INLINED struct operands operands_of(const struct step *step, const struct micro_op *op,
                                    enum plane_number plane)
{
    const uint64_t *values = step->secret->values, *taint = taint_in(step, plane);
    return (struct operands){{slice_of(values, op->a), slice_of(taint, op->a)},
                             {slice_of(values, op->b) | op->constant, slice_of(taint, op->b)},
                             {slice_of(values, op->c), slice_of(taint, op->c)}};
}

static void report_in(const struct step *step, enum plane_number plane, enum leak_kind kind)
{
    report_leak(&step->machine->report, plane, step->site, kind, OBSERVER_COUNT);
}

static void report_mismatch(const struct step *step, const struct site *site)
{
    report_leak(&step->machine->report, PLANE_SECRET, site, LEAK_MISMATCH, OBSERVER_COUNT);
}

static struct range range_in(const struct step *step, enum plane_number plane, struct slice slice,
                             struct bits bits)
{
    return range_of(&slots_in(step, plane)->bounds[slice.slot],
                    slice.start ? NULL : step->secret->writers[slice.slot], bits);
}

/* If every carry is secret, neither bounds nor another alignment could change anything. */
static inline bool is_narrow(uint64_t taint, uint64_t mask)
{
    return (taint & mask) != (smear_up(taint) & mask);
}

/* Bounds are concluded from public bits, so not from open ones. */
static void bound_sum(const struct step *step, enum plane_number plane, const struct micro_op *op,
                      struct operands in, struct bits sum, bool is_open)
{
    uint64_t mask = size_mask(op->width);
    sum = (struct bits){sum.value & mask, sum.taint & mask};
    struct range range = range_of_sum(range_in(step, plane, op->a, in.a),
                                      range_in(step, plane, op->b, in.b), sum, mask);
    slots_in(step, plane)->bounds[op->out] =
        (struct bounded){is_open ? NULL : step->site, sum, range};
}

INLINED void run_arithmetic(struct step *step, const struct micro_op *op, enum micro micro,
                            bool in_both)
{
    struct operands in = operands_of(step, op, PLANE_SECRET);
    struct bits result = compute(op, micro, in);
    uint64_t mask = size_mask(op->width);
    bool is_open = false;
    if (in_both) {
        struct operands varying = operands_of(step, op, PLANE_VARYING);
        bool a_is_open = varying.a.taint != in.a.taint, b_is_open = varying.b.taint != in.b.taint;
        uint64_t varies = result.taint;
        is_open = a_is_open || b_is_open || varying.c.taint != in.c.taint;
        if (is_open) {
            varies = compute(op, micro, varying).taint;
            result.taint = varies & reach_of_secret(op, in, varying);
        }
        if (micro == MICRO_SUBTRACT && a_is_open && b_is_open)
            note_open_remainder(step->machine);
        if (micro == MICRO_ADD && is_narrow(varies, mask))
            bound_sum(step, PLANE_VARYING, op, varying, (struct bits){result.value, varies}, false);
        step->varying->taint[op->out] = varies & mask;
    }
    if ((micro == MICRO_ADD || micro == MICRO_SUBTRACT) && is_narrow(result.taint, mask)) {
        /* Which of its bits are secret depends on the stack's alignment, and a mask may then leave
         * none for an access to show. */
        struct report *report = &step->machine->report;
        note_offset(report, is_wholly_secret(in.a) ? 0 : in.a.value);
        note_offset(report, is_wholly_secret(in.b) ? 0 : in.b.value);
        if (micro == MICRO_ADD)
            bound_sum(step, PLANE_SECRET, op, in, result, is_open);
    }
    if (micro == MICRO_EQUAL)
        step->secret->tests_heap_key = misses_heap_key(step->machine->heap_key, in.a, in.b);
    step->secret->values[op->out] = result.value & mask;
    step->secret->taint[op->out] = result.taint & mask;
    step->secret->writers[op->out] = step->site;
}

static struct open_access open_access_of(struct step *step, unsigned number)
{
    return (struct open_access){step->site, &step->site->accesses[number],
                                &step->touches[PLANE_SECRET][number],
                                &step->touches[PLANE_VARYING][number]};
}

static void resolve_open_address(struct step *step, unsigned number)
{
    struct open_access open = open_access_of(step, number);
    struct mixed first = {open.varying->address, open.secret->address.taint};
    if (!first.secret) {
        step->choices[number] = open_address_before(step->machine, &open, false);
        return;
    }
    uint64_t last = mixed_sum(first, (struct mixed){{open.access->lane_size - 1U, 0}, 0}).secret;
    open.secret->address = open.varying->address;
    open.secret->bounds = open.varying->bounds;
    open.secret->address_bits |= open.varying->address_bits & last;
}

INLINED void run_address(struct step *step, const struct micro_op *op, bool in_both)
{
    unsigned number = op->c.slot;
    const struct access *access = &step->site->accesses[number];
    FOR_PLANES(plane, in_both)
    {
        struct touch *touch = &step->touches[plane][number];
        struct bits address = operands_of(step, op, plane).b;
        if (address.value != step->words[access->address_word])
            report_mismatch(step, step->site);
        touch->address = address;
        touch->may_load_secret = false;
        touch->address_bits = 0;
        if (address.taint) {
            touch->bounds = range_in(step, plane, op->b, address);
            touch->address_bits = reach_of_access(address, touch->bounds, access->lane_size);
        }
    }
    if (in_both && step->touches[PLANE_VARYING][number].address.taint !=
                       step->touches[PLANE_SECRET][number].address.taint)
        resolve_open_address(step, number);
    FOR_PLANES(plane, in_both)
    {
        const struct touch *touch = &step->touches[plane][number];
        if (touch->address_bits)
            report_address(&step->machine->report, plane, step->site, touch->address.value,
                           touch->address_bits);
    }
}

INLINED void run_load(struct step *step, const struct micro_op *op, bool in_both)
{
    uint64_t mask = size_mask(op->width);
    FOR_PLANES(number, in_both)
    {
        struct plane *plane = &step->machine->planes[number];
        const struct touch *touch = &step->touches[number][op->c.slot];
        uint64_t address = touch->address.value + op->c.start, taint = 0;
        if (touch->address.taint || address % SHADOW_PAGE > SHADOW_PAGE - 8) {
            load_taint(plane, (struct bits){address, touch->address.taint}, (uint8_t *)&taint,
                       op->width);
        } else {
            const uint8_t *page = shadow_page(&plane->shadow, address, false);
            taint = page ? load_word(page + address % SHADOW_PAGE) & mask : 0;
            if (taint)
                note_read(plane, address, op->width);
        }
        taint_in(step, number)[op->out] = touch->may_load_secret ? mask : taint;
    }
    if (in_both)
        step->varying->taint[op->out] |= step->secret->taint[op->out];
    uint64_t value = 0;
    if (op->width == 8)
        value = load_word((const uint8_t *)step->words + op->constant);
    else
        memcpy(&value, (const uint8_t *)step->words + op->constant, op->width);
    step->met_taint |= step->secret->taint[op->out];
    step->secret->values[op->out] = value;
    step->secret->writers[op->out] = step->site;
}

INLINED void run_store(struct step *step, const struct micro_op *op, bool in_both)
{
    FOR_PLANES(number, in_both)
    {
        struct plane *plane = &step->machine->planes[number];
        const struct touch *touch = &step->touches[number][op->c.slot];
        uint64_t address = touch->address.value + op->c.start;
        uint64_t taint = slice_of(taint_in(step, number), op->b);
        if (touch->address.taint && !step->machine->has_fixed_addresses) {
            struct range bounds = range_moved(touch->bounds, op->c.start);
            smear_store(step->machine, plane, (struct bits){address, touch->address.taint}, &bounds,
                        op->width);
        } else if (address % SHADOW_PAGE > SHADOW_PAGE - 8) {
            shadow_write(&plane->shadow, address, &taint, op->width);
        } else {
            uint8_t *page = shadow_page(&plane->shadow, address, taint);
            if (page)
                merge_word(page + address % SHADOW_PAGE, taint, size_mask(op->width));
        }
    }
}

INLINED void report_if_secret(struct step *step, const struct micro_op *op, enum leak_kind kind,
                              bool in_both)
{
    FOR_PLANES(plane, in_both)
    if (slice_of(taint_in(step, plane), op->b))
        report_in(step, plane, kind);
    if (in_both && kind == LEAK_OPERAND &&
        slice_of(step->varying->taint, op->b) != slice_of(step->secret->taint, op->b))
        note_open_remainder(step->machine);
}

static void run_comparison(struct step *step, const struct micro_op *op)
{
    struct operands in = operands_of(step, op, PLANE_SECRET);
    if (!in.a.taint != !in.b.taint && !misses_heap_key(step->machine->heap_key, in.a, in.b))
        note_comparison(&step->machine->report.comparisons, in.a.taint ? &in.a.value : &in.b.value,
                        in.a.taint ? &in.b.value : &in.a.value, op->width);
}

/* A secret stack pointer or allocation size would make a finding of nearly every later access.
 * It is reported once, as visible to all, and is public from there on. */
INLINED void contain(struct step *step, unsigned slot, bool in_both)
{
    FOR_PLANES(plane, in_both)
    {
        if (taint_in(step, plane)[slot])
            report_in(step, plane, LEAK_ADDRESS);
        taint_in(step, plane)[slot] = 0;
    }
}

#define ARITHMETIC(micro)                                                                          \
    case MICRO_##micro:                                                                            \
        run_arithmetic(step, op, MICRO_##micro, in_both);                                          \
        break

INLINED bool run_op(struct step *step, const struct micro_op *op, bool in_both)
{
    switch ((enum micro)op->micro) {
        ARITHMETIC(MOVE);
        ARITHMETIC(JOIN);
        ARITHMETIC(SIGN_EXTEND);
        ARITHMETIC(ADD);
        ARITHMETIC(SUBTRACT);
        ARITHMETIC(AND);
        ARITHMETIC(OR);
        ARITHMETIC(XOR);
        ARITHMETIC(SHIFT_LEFT);
        ARITHMETIC(SHIFT_RIGHT);
        ARITHMETIC(SHIFT_SIGNED);
        ARITHMETIC(MULTIPLY);
        ARITHMETIC(HIGH_PRODUCT);
        ARITHMETIC(EQUAL);
        ARITHMETIC(LESS);
        ARITHMETIC(SIGNED_LESS);
        ARITHMETIC(CARRY);
        ARITHMETIC(ADD_OVERFLOWS);
        ARITHMETIC(SUBTRACT_OVERFLOWS);
        ARITHMETIC(SELECT);
        ARITHMETIC(COUNT_ONES);
        ARITHMETIC(LEADING_ZEROS);
        ARITHMETIC(SHUFFLE);
        ARITHMETIC(OPAQUE);
    case MICRO_LOAD:
        run_load(step, op, in_both);
        break;
    case MICRO_STORE:
        run_store(step, op, in_both);
        break;
    case MICRO_ADDRESS:
        run_address(step, op, in_both);
        break;
    case MICRO_GUARD:
        if (slice_of(step->secret->taint, op->b))
            note_branch(&step->machine->report);
        report_if_secret(step, op, op->c.slot, in_both);
        return slice_of(step->secret->values, op->b);
    case MICRO_REPORT:
        report_if_secret(step, op, op->c.slot, in_both);
        break;
    case MICRO_BRANCH_IF_EQUAL:
        report_if_secret(step, op, step->secret->tests_heap_key ? LEAK_HEAP_KEY : LEAK_BRANCH,
                         in_both);
        step->secret->tests_heap_key = false;
        break;
    case MICRO_COMPARE:
        run_comparison(step, op);
        break;
    case MICRO_CONTAIN:
        contain(step, op->out, in_both);
        break;
    case MICRO_FORGET:
        step->secret->writers[op->out] = NULL;
        break;
    case MICRO_SYSCALL:
        FOR_PLANES(plane, in_both)
        kernel_enter(step->machine, &step->machine->planes[plane], step->site,
                     slice_of(taint_in(step, plane), op->b));
        break;
    }
    return true;
}

INLINED void begin(struct step *step, const struct site *site, const uint64_t *words, bool in_both)
{
    const struct rule *rule = rule_of(step->machine, site);
    struct slots *slots = step->secret;
    step->site = site;
    step->words = words;
    for (const struct take *take = takes_of(rule); take < takes_of(rule) + rule->take_count;
         take++) {
        uint64_t value = words[take->word] >> take->shift & ~0ULL >> (64 - take->bits);
        if (slots->values[take->slot] != value) {
            if (slots->writers[take->slot])
                report_mismatch(step, slots->writers[take->slot]);
            slots->values[take->slot] = value;
        }
        if (!slots->writers[take->slot])
            slots->writers[take->slot] = site;
        step->met_taint |= slots->taint[take->slot];
    }
    if (in_both)
        report_forget_kinds(&step->machine->report);
    for (unsigned n = 0; in_both && n < site->access_count; n++) {
        step->touches[PLANE_SECRET][n].address_bits = step->touches[PLANE_VARYING][n].address_bits =
            0;
        step->choices[n].count = 0;
    }
}

static inline void end_in_both(struct step *step)
{
    for (unsigned n = 0; n < step->site->access_count; n++) {
        if (step->choices[n].count) {
            struct open_access open = open_access_of(step, n);
            open_address_after(step->machine, &open, &step->choices[n]);
        }
    }
    report_if_steered(step->machine, step->site, step->touches[PLANE_SECRET],
                      step->touches[PLANE_VARYING]);
}

INLINED void run_sites(struct step *step, const struct site *sites, unsigned count,
                       const uint64_t *words, bool in_both)
{
    for (const struct site *site = sites; site < sites + count; words += site++->value_words) {
        const struct rule *rule = rule_of(step->machine, site);
        const struct micro_op *op = ops_of(rule), *end = op + rule->op_count;
        begin(step, site, words, in_both);
        while (op < end && run_op(step, op, in_both))
            op++;
        if (in_both)
            end_in_both(step);
    }
}

void step_sites(struct step *step, const struct site *sites, unsigned count, const uint64_t *words)
{
    if (step->varying)
        run_sites(step, sites, count, words, true);
    else
        run_sites(step, sites, count, words, false);
}

void step_begin(struct step *step, const struct site *site, const uint64_t *words)
{
    begin(step, site, words, step->varying);
}

bool step_op(struct step *step, const struct micro_op *op)
{
    return step->varying ? run_op(step, op, true) : run_op(step, op, false);
}

void step_end(struct step *step)
{
    if (step->varying)
        end_in_both(step);
}

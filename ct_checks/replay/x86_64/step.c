#include "step.h"

#include "operations.h"
#include "ranges.h"

#define MXCSR_EXCEPTION_BITS 0x3f

static uint64_t register_taint(const struct step *step, const struct operand *operand)
{
    return operand->storage
               ? load_word(step->cpu->registers + operand->where) & size_mask(operand->size)
               : 0;
}

/* The public part is summed first, so that an unaligned base with a displacement that makes up
 * for it costs no precision. */
static struct bits secret_address(struct step *step, unsigned number)
{
    const struct access *access = &step->site->accesses[number];
    const struct formula *formula = &recipe_of(step->site)->formulas[number];
    const struct address_inputs *inputs = &step->rule->addresses[number];
    struct bits address = {step->words[access->address_word], 0};
    struct bits base = read_bits(step, &inputs->base), index = read_bits(step, &inputs->index);
    struct bits scaled = {index.value << formula->scale_shift, index.taint << formula->scale_shift};
    if (inputs->base.value_at == NO_VALUE)
        base.value = address.value - formula->displacement - scaled.value;
    if (!base.taint)
        base.value = 0;
    if (!index.taint)
        index.value = scaled.value = 0;
    struct bits rest = {address.value - base.value - scaled.value, 0};
    address.taint = add(add(rest, base), scaled).taint;
    if (formula->is_32_bit && formula->segment)
        address.taint = smear_up(address.taint);

    struct range *bounds = &step->touches[number].bounds;
    if (!formula->is_32_bit && address_range(step->cpu, &inputs->base, base, &inputs->index, index,
                                             formula->scale_shift, rest.value, bounds))
        address.taint &= varying_bits(*bounds);
    else
        *bounds = bounds_of(address);
    return address;
}

static bool lane_choice_is_secret(const struct step *step, const struct access *access,
                                  const struct operand *enable)
{
    const uint8_t *taint = step->cpu->registers + enable->where;
    if (access->enable == ENABLE_ALWAYS || step->site->flow == FLOW_REPEAT)
        return false;
    if (access->enable != ENABLE_SIGNS)
        return load_word(taint) & low_bits(access->enable_bits);
    for (unsigned lane = 0; lane < access->lanes; lane++)
        if (taint[(lane + 1) * access->lane_size - 1] >> 7)
            return true;
    return false;
}

static uint64_t reach_of_lanes(struct step *step, unsigned number)
{
    const struct access *access = &step->site->accesses[number];
    uint64_t enabled = enabled_lanes(access, step->words), bits = 0;
    for (unsigned lane = 0; lane < access->lanes; lane++)
        if (enabled >> lane & 1)
            bits |= secret_bits_of_access(lane_bits(step, number, lane), access->lane_size);
    if (access->offset == OFFSET_BIT_INDEX || access->offset == OFFSET_BYTE) {
        step->touches[number].address = lane_bits(step, number, 0);
        step->touches[number].bounds = bounds_of(step->touches[number].address);
    }
    /* Whether anything is touched at all may be secret, and that every observer sees. */
    return lane_choice_is_secret(step, access, &step->rule->addresses[number].enable) ? ~0ULL
                                                                                      : bits;
}

static void resolve_access(struct step *step, unsigned number)
{
    const struct access *access = &step->site->accesses[number];
    const struct address_inputs *inputs = &step->rule->addresses[number];
    struct bits address = {step->words[access->address_word], 0};
    uint64_t bits = 0;
    if (register_taint(step, &inputs->base) | register_taint(step, &inputs->index)) {
        address = secret_address(step, number);
        bits = reach_of_access(address, step->touches[number].bounds, access->lane_size);
    }
    step->touches[number].address = address;
    if (!is_plain_access(access))
        bits = reach_of_lanes(step, number);
    step->touches[number].address_bits = bits;
    step->touches[number].may_load_secret = false;
}

static void check_control_and_latency(struct step *step)
{
    const struct rule *rule = step->rule;
    bool tests_heap_key = step->cpu->flags_test_heap_key && rule->flags_read == FLAG_ZF;
    if (read_bits(step, &rule->target).taint)
        report_step(step, LEAK_BRANCH);
    else if (rule->traits & TRAIT_BRANCHES && condition_is_secret(step))
        report_step(step, tests_heap_key ? LEAK_HEAP_KEY : LEAK_BRANCH);
    else if (rule->traits & TRAIT_BRANCHES && step->cpu->flags_met_secret)
        report_leak(&step->machine->report, step->plane->number, step->site, LEAK_SETTLED, 0);
    if (rule->traits & TRAIT_SELECTS && condition_is_secret(step))
        report_step(step, LEAK_CMOV);
    bool timed_is_secret = false;
    for (unsigned n = 0; n < MAX_TIMED_OPERANDS && rule->timed[n].storage; n++)
        timed_is_secret |= is_secret(step, &rule->timed[n]);
    if (timed_is_secret)
        report_step(step, LEAK_OPERAND);
}

static unsigned apply_any(struct step *step)
{
    const struct rule *rule = step->rule;
    bool secret = rule->operation == OP_SECRET || step->cpu->flags & rule->flags_read;
    if (rule->traits & TRAIT_FLOATING)
        secret |= load_word(step->cpu->registers + MXCSR_AT) & ~MXCSR_EXCEPTION_BITS & 0xffff;
    for (unsigned n = 0; n < rule->input_count; n++)
        secret |= is_secret(step, &rule->inputs[n]);
    for (unsigned n = 0; n < rule->output_count; n++)
        fill_taint(step, &rule->outputs[n], secret);
    step->met_taint |= secret;
    return secret ? ALL_FLAGS : 0;
}

static void step_registers(struct cpu *cpu, unsigned gprs)
{
    for (; gprs; gprs &= gprs - 1) {
        uint8_t *taint = cpu->registers + GPR_AT(__builtin_ctz(gprs));
        merge_word(taint, smear_up(load_word(taint)), ~0ULL);
    }
}

/* A secret stack pointer or allocation size would make a finding of nearly every later access.
 * It is reported once, as visible to all, and is public from there on. */
static void contain(const struct step *step, unsigned gprs)
{
    for (; gprs; gprs &= gprs - 1) {
        uint8_t *taint = step->cpu->registers + GPR_AT(__builtin_ctz(gprs));
        if (load_word(taint))
            report_step(step, LEAK_ADDRESS);
        merge_word(taint, 0, ~0ULL);
    }
}

/* Spares the common cases: nothing secret, or a wholly secret limb. */
static bool may_be_linear(const struct step *step)
{
    const struct rule *rule = step->rule;
    uint64_t taint = 0;
    for (unsigned n = 0; n < 2; n++)
        taint |= rule->inputs[n].storage == STORAGE_REGISTER
                     ? register_taint(step, &rule->inputs[n])
                     : 0;
    return taint && taint != ~0ULL;
}

/* The highest input that may be an address on the stack, or 0. Wide numbers look like one by
 * chance, and no other alignment could make more secret of one whose bits all are. */
static uint64_t stack_address_among_inputs(struct step *step)
{
    uint64_t highest = 0;
    for (const struct operand *input = step->rule->inputs; input < step->rule->inputs + 2;
         input++) {
        if (input->size != 8 || input->value_at == NO_VALUE)
            continue;
        uint64_t value = step->words[input->value_at / 8];
        if (is_on_stack(&step->machine->report, value) && value > highest &&
            !is_wholly_secret(read_bits(step, input)))
            highest = value;
    }
    return highest;
}

/* Which bits of such a sum are secret depends on the stack's alignment, and a mask may then leave
 * none for an access to show. That is unless every carry is secret already. */
static void note_stack_offset(const struct step *step, uint64_t address)
{
    const struct operand *sum = step->rule->outputs;
    uint64_t taint = sum->storage == STORAGE_REGISTER ? register_taint(step, sum) : 0;
    if (!taint || taint != smear_up(taint))
        note_offset(&step->machine->report, address);
}

void step_prepare(struct step *step)
{
    contain(step, step->rule->allocation_sizes);
    for (unsigned number = 0; number < step->site->access_count; number++)
        resolve_access(step, number);
}

void step_finish(struct step *step)
{
    struct cpu *cpu = step->cpu;
    const struct site *site = step->site;
    const struct rule *rule = step->rule;
    for (unsigned n = 0; n < site->access_count; n++)
        if (step->touches[n].address_bits)
            report_address(&step->machine->report, step->plane->number, site,
                           step->touches[n].address.value, step->touches[n].address_bits);
    if (rule->has_checks)
        check_control_and_latency(step);
    bool repeats = site->flow == FLOW_REPEAT;
    if (repeats && !step->words[site->accesses->enable_word])
        return;

    struct linear_result linear;
    linear.is_known = false;
    if (rule->traits & TRAIT_LINEAR && !step->has_open_values && may_be_linear(step))
        linear = linear_result_of(step);
    else if (rule->operation == OP_SELECT && !step->has_open_values && condition_is_secret(step))
        linear = choice_of(step);
    bool adds = rule->operation == OP_ADD || rule->operation == OP_SUBTRACT ||
                rule->operation == OP_LOAD_ADDRESS;
    uint64_t stack_address =
        adds && step->plane->number == PLANE_SECRET ? stack_address_among_inputs(step) : 0;
    cpu->ranged_gprs &= ~rule->written_gprs;

    unsigned flags = 0;
    if (rule->operation >= OP_LANES)
        flags = apply_vector(step);
    else if (rule->operation >= OP_MOVE)
        flags = apply_scalar(step);
    else if (rule->operation != OP_NONE)
        flags = apply_any(step);

    if (rule->flags_computed | rule->flags_constant | rule->flags_undefined) {
        cpu->flags_met_secret = step->met_taint;
        cpu->flags_test_heap_key = step->tests_heap_key;
        unsigned replaced = rule->flags_computed | rule->flags_constant | ALL_SETTLED;
        cpu->flags = (cpu->flags & ~replaced) | (flags & (rule->flags_computed | ALL_SETTLED)) |
                     (step->met_taint ? rule->flags_undefined : 0);
    }
    if (rule->traits & TRAIT_UNLISTED && step->met_taint)
        report_step(step, LEAK_LATENCY);
    if (linear.is_known)
        apply_linear_result(step, &linear);
    if (stack_address && step->met_taint)
        note_stack_offset(step, stack_address);
    if (rule->traits & TRAIT_FLOATING && step->met_taint)
        cpu->registers[MXCSR_AT] |= MXCSR_EXCEPTION_BITS;
    step_registers(cpu, rule->stepped_gprs);
    if (load_word(cpu->registers + GPR_AT(RSP)))
        contain(step, 1 << RSP);
    if (repeats && recipe_of(site)->repeat != REPEAT_ALWAYS && cpu->flags & FLAG_ZF)
        report_step(step, LEAK_BRANCH);
}

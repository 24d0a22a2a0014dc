/* The replay for x86-64: its description, and the program's entry. */
#include "ct_checks/replay/replay.h"
#include "labelled_step.h"
#include "signal_frame.h"

static void step_sites(struct machine *machine, const struct site *sites, unsigned count,
                       const uint64_t *words)
{
    const struct rule *rule = rule_of(machine, sites); /* with lifted ones between, count is 1 */
    uint64_t met_taint = 0;
    const struct site *site = sites, *end = sites + count;
    struct steps steps;
    const struct shortcut *way = shortcuts_of(machine, sites, rule, count);
    step_in_plane(&steps.secret, machine, PLANE_SECRET);
    step_in_plane(&steps.varying, machine, PLANE_VARYING);
    if (machine->origins) {
        for (; site < end; words += site++->value_words)
            step_with_labels(&steps, site, rule++, way++, words);
    } else if (machine->plane_count == 1) {
        struct step own; /* which the compiler can keep in registers */
        step_in_plane(&own, machine, PLANE_SECRET);
        for (; site < end; words += site++->value_words, rule++, way++) {
            if (step_shortly(&own, way, rule, words)) {
                met_taint |= own.met_taint;
                continue;
            }
            step_begin(&steps.secret, site, rule, words);
            step_finish(&steps.secret);
            met_taint |= steps.secret.met_taint;
        }
    } else {
        for (; site < end; words += site++->value_words, rule++, way++) {
            if (!step_both_shortly(&steps.secret, &steps.varying, way, rule, words))
                step_in_both(&steps, site, rule, words);
            met_taint |= steps.secret.met_taint;
        }
    }
    machine->report.has_met_taint |= met_taint != 0;
}

static const void *lifted_rule(const struct machine *machine, const struct site *site)
{
    return (const struct rule *)rule_of(machine, site) + 1;
}

static uint64_t taint_of_slot(const void *registers, unsigned slot)
{
    const struct cpu *cpu = registers;
    if (slot < FIRST_VECTOR_SLOT)
        return load_word(cpu->registers + GPR_AT(slot));
    if (slot >= FIRST_FLAG_SLOT)
        return cpu->flags >> (slot - FIRST_FLAG_SLOT) & 1;
    unsigned word = slot - FIRST_VECTOR_SLOT;
    return load_word(cpu->registers + VECTORS_AT + VECTOR_BYTES * (word / 4) + 8 * (word % 4));
}

static void forget_ranges(void *registers)
{
    struct cpu *cpu = registers;
    cpu->ranged_gprs = 0;
}

static const struct architecture x86_64 = {
    .register_bytes = sizeof(struct cpu),
    .syscall_arguments = {GPR_AT(RDI), GPR_AT(RSI), GPR_AT(RDX), GPR_AT(R10), GPR_AT(R8),
                          GPR_AT(R9)},
    .syscall_result = GPR_AT(RAX),
    .call_arguments = {GPR_AT(RDI), GPR_AT(RSI), GPR_AT(RDX), GPR_AT(RCX), GPR_AT(R8), GPR_AT(R9)},
    .call_result = GPR_AT(RAX),
    .step = step_sites,
    .forget_values = forget_ranges,
    .enter_handler = write_signal_frame,
    .leave_handler = read_signal_frame,
    .lifted_rule = lifted_rule,
    .taint_of_slot = taint_of_slot,
};

int main(int argc, char **argv)
{
    return replay_main(&x86_64, argc, argv);
}

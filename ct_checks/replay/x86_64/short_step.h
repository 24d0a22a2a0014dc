/* A short way through the instructions that most of a long run consists of: those that move a word,
 * meet no secret, or add or multiply whole secret words. It must leave every plane exactly as
 * step.c would, and declines whatever would be reported. */
#ifndef ISOTRACE_X86_64_SHORT_STEP_H
#define ISOTRACE_X86_64_SHORT_STEP_H

#include "step.h"

#define INLINED static inline __attribute__((always_inline))

/* Which secret inputs an instruction may have. */
enum shortcut_kind { SHORT_NEVER, SHORT_PUBLIC, SHORT_MOVE, SHORT_SUM, SHORT_PRODUCT };

/* What a rule comes to. An operand that is absent has empty masks. */
struct shortcut {
    uint8_t kind;
    uint8_t planned; /* how many are, from this one on */
    bool is_linear, branches, has_access, writes_memory;
    uint8_t address_word, loaded_size;
    uint16_t base_at, index_at, input_at[2], output_at[2];
    uint16_t flags_read, flags_replaced, flags_if_secret, written_gprs;
    uint64_t base, index, from_register[2], from_memory[2];
    uint64_t to_register[2], cleared[2], to_memory;
};

/* One instruction in one plane, before anything has changed. */
struct outcome {
    uint64_t inputs[2], outputs[2], loaded, met_taint;
    uint8_t *page;
};

void plan_shortcut(struct shortcut *shortcut, const struct site *site, const struct rule *rule);

static inline uint64_t recorded(const struct operand *operand, const uint64_t *words)
{
    return operand->value_at == NO_VALUE ? 0
                                         : load_word((const uint8_t *)words + operand->value_at);
}

/* Returns false if the instruction needs step.c. */
INLINED bool foresee(struct outcome *outcome, const struct step *step, const struct shortcut *way,
                     const struct rule *rule, const uint64_t *words)
{
    const struct cpu *cpu = step->cpu;
    const uint8_t *registers = cpu->registers;
    if (way->kind == SHORT_NEVER || load_word(registers + GPR_AT(RSP)))
        return false;
    uint64_t a = load_word(registers + way->input_at[0]) & way->from_register[0];
    uint64_t b = load_word(registers + way->input_at[1]) & way->from_register[1];
    outcome->page = NULL;
    outcome->loaded = 0;
    if (way->has_access) {
        uint64_t address = words[way->address_word];
        if (load_word(registers + way->base_at) & way->base ||
            load_word(registers + way->index_at) & way->index ||
            address % SHADOW_PAGE > SHADOW_PAGE - 8)
            return false;
        outcome->page = shadow_page(&step->plane->shadow, address, false);
        uint64_t stored = outcome->page ? load_word(outcome->page + address % SHADOW_PAGE) : 0;
        outcome->loaded = stored & (way->from_memory[0] | way->from_memory[1]);
        a |= stored & way->from_memory[0];
        b |= stored & way->from_memory[1];
    }
    outcome->inputs[0] = a;
    outcome->inputs[1] = b;
    outcome->met_taint = a | b | (cpu->flags & way->flags_read);
    outcome->outputs[0] = a | b;
    outcome->outputs[1] = 0;
    if (!outcome->met_taint)
        return !(way->branches && cpu->flags_met_secret);
    if (way->writes_memory && !outcome->page)
        return false;
    if (way->kind == SHORT_MOVE)
        return a == ~0ULL || !way->is_linear;
    if (way->kind == SHORT_PUBLIC || (a | b) != ~0ULL)
        return false;
    if (way->kind == SHORT_SUM && !way->writes_memory)
        return true;
    uint64_t x = recorded(&rule->inputs[0], words), y = recorded(&rule->inputs[1], words);
    if (way->kind == SHORT_SUM) /* step.c notes a secret offset into the stack */
        return !is_on_stack(&step->machine->report, x) && !is_on_stack(&step->machine->report, y);
    wide product = product_taint((struct bits){x, a}, (struct bits){y, b});
    outcome->outputs[0] = (uint64_t)product;
    outcome->outputs[1] = (uint64_t)(product >> 64);
    return product != 0;
}

INLINED void bring_about(const struct outcome *outcome, struct step *step,
                         const struct shortcut *way, const uint64_t *words)
{
    struct cpu *cpu = step->cpu;
    step->met_taint = outcome->met_taint;
    if (outcome->loaded)
        note_read(step->plane, words[way->address_word], way->loaded_size);
    cpu->ranged_gprs &= ~way->written_gprs;
    if (way->flags_replaced) {
        cpu->flags_met_secret = outcome->met_taint;
        cpu->flags_test_heap_key = false; /* it matters only for a comparison with a secret */
        cpu->flags =
            (cpu->flags & ~way->flags_replaced) | (outcome->met_taint ? way->flags_if_secret : 0);
    }
    if (way->writes_memory && outcome->page)
        merge_word(outcome->page + words[way->address_word] % SHADOW_PAGE, outcome->outputs[0],
                   way->to_memory);
    for (unsigned n = 0; n < 2; n++)
        if (way->cleared[n])
            merge_word(cpu->registers + way->output_at[n],
                       outcome->outputs[n] & way->to_register[n], way->cleared[n]);
}

/* Those of consecutive sites follow each other. */
static inline const struct shortcut *shortcuts_of(struct machine *machine, const struct site *sites,
                                                  const struct rule *rules, unsigned count)
{
    if (!machine->shortcuts)
        machine->shortcuts = zeroed(MAX_SITES, sizeof *machine->shortcuts);
    struct shortcut *ways = &machine->shortcuts[sites - machine->report.table->sites];
    if (ways->planned < count) {
        for (unsigned n = 0; n < count; n++)
            plan_shortcut(&ways[n], &sites[n], &rules[n]);
        ways->planned = count;
    }
    return ways;
}

/* These return false, and change nothing, if the instruction needs step.c. Of a step they set
 * only `met_taint`. */
INLINED bool step_shortly(struct step *step, const struct shortcut *way, const struct rule *rule,
                          const uint64_t *words)
{
    struct outcome outcome;
    if (!foresee(&outcome, step, way, rule, words))
        return false;
    bring_about(&outcome, step, way, words);
    return true;
}

/* The planes go their own ways unless an open bit meets a secret one: see declassified.h. */
INLINED bool step_both_shortly(struct step *secret, struct step *varying,
                               const struct shortcut *way, const struct rule *rule,
                               const uint64_t *words)
{
    struct outcome narrow, wider;
    if (!foresee(&narrow, secret, way, rule, words) || !foresee(&wider, varying, way, rule, words))
        return false;
    if (narrow.met_taint &&
        (narrow.inputs[0] != wider.inputs[0] || narrow.inputs[1] != wider.inputs[1]))
        return false;
    report_forget_kinds(&secret->machine->report);
    bring_about(&wider, varying, way, words);
    bring_about(&narrow, secret, way, words);
    return true;
}

#endif

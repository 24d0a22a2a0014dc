#include "labelled_step.h"

#include "passage.h"
#include "word_labels.h"

static void write_memory(struct passage *p, uint64_t address, uint64_t size,
                         const struct label *each)
{
    for (uint64_t done = 0, count; done < size; done += count) {
        count = size - done;
        struct label *stored = labels_in_memory(p->labels, address + done, &count, true);
        if (stored)
            memcpy(stored, each + done, count * sizeof *stored);
    }
}

static unsigned written_size(const struct operand *output)
{
    return output->widened > output->size ? output->widened : output->size;
}

/* `each` has a label for each byte of the operand's size. */
static void write_operand(struct passage *p, const struct operand *output, const struct label *each,
                          struct label rest)
{
    if (output->storage == STORAGE_MEMORY) {
        write_memory(p, address_of(p, output, 0), output->size, each);
        return;
    }
    struct label *stored = p->labels->registers + output->where;
    memcpy(stored, each, output->size * sizeof *stored);
    for (unsigned at = output->size; at < written_size(output) && at < 8; at++)
        stored[at] = rest;
}

static void copy_outputs(struct passage *p, uint32_t site)
{
    const struct rule *rule = p->rule;
    struct graph *graph = &p->labels->graph;
    for (unsigned n = 0; n < rule->output_count; n++) {
        struct label each[VECTOR_BYTES];
        uint32_t from = 0, copy = 0;
        for (unsigned at = 0; at < rule->outputs[n].size; at++) {
            each[at] = copied_label(rule, &p->in, n, at);
            if (each[at].node && each[at].node != from) {
                from = each[at].node;
                copy = copying_node(graph, site, p->labels->calls.context, from);
            }
            each[at].node = copy;
        }
        write_operand(p, &rule->outputs[n], each, (struct label){0});
    }
}

/* Returns the inputs that reach the flags. */
static input_set compute_outputs(struct passage *p, struct label whole, bool keeps_old)
{
    const struct rule *rule = p->rule;
    struct input_sets *sets = &p->labels->sets;
    input_set inputs[VECTOR_BYTES], in_flags = NO_INPUTS;
    unsigned size = rule->output_count ? rule->outputs[0].size : rule->inputs[0].size;
    bool is_mapped = p->all.is_mixed && p->everywhere != whole.inputs && size <= VECTOR_BYTES &&
                     inputs_by_byte(sets, rule, &p->in, size, inputs);
    for (unsigned n = 0; n < rule->output_count; n++) {
        const struct operand *output = &rule->outputs[n];
        struct label each[VECTOR_BYTES];
        if (output->storage == STORAGE_MEMORY && (keeps_old || !fits_vector(p, output))) {
            const struct access *access = &p->site->accesses[output->where];
            for (unsigned lane = 0; lane < access->lanes; lane++)
                add_memory_label(p->labels, address_of(p, output, lane), access->lane_size, whole);
            continue;
        }
        for (unsigned at = 0; at < output->size; at++)
            each[at] = whole;
        for (unsigned at = 0; is_mapped && !n && at < size; at++)
            each[at].inputs = united(sets, inputs[at], p->everywhere) ?: whole.inputs;
        write_operand(p, output, each, whole);
    }
    for (unsigned at = 0; is_mapped && rule->operation == OP_AND && at < size; at++)
        in_flags = united(sets, in_flags, inputs[at]);
    return in_flags ? united(sets, in_flags, p->everywhere) : whole.inputs;
}

static void add_label(struct passage *p, unsigned at, unsigned size, struct label label)
{
    for (struct label *stored = p->labels->registers + at; size--; stored++)
        *stored =
            (struct label){united(&p->labels->sets, stored->inputs, label.inputs), label.node};
}

/* A shift by 0 leaves the flags alone, and so may an instruction that does not define them. */
static void write_flags(struct passage *p, struct label label, unsigned secret_before)
{
    const struct rule *rule = p->rule;
    bool shifts = rule->operation >= OP_SHIFT_LEFT && rule->operation <= OP_DOUBLE_SHIFT_RIGHT;
    bool may_keep =
        shifts && (rule->inputs[1].storage != STORAGE_CONSTANT || !(rule->constant & 31));
    unsigned written = (rule->flags_computed | rule->flags_undefined) & ALL_FLAGS;
    unsigned kept = (may_keep ? written : rule->flags_undefined) & secret_before;
    for (unsigned n = 0; label.inputs && written >> n; n++) {
        if (kept >> n & 1)
            add_label(p, FLAG_LABELS_AT + n, 1, label);
        else if (written >> n & 1)
            p->labels->registers[FLAG_LABELS_AT + n] = label;
    }
}

/* The taint of a stepped register spreads upwards; a system call changes two without naming them.
 */
static void label_side_effects(struct passage *p, struct label whole)
{
    const struct rule *rule = p->rule;
    struct label *registers = p->labels->registers;
    for (unsigned gprs = p->stepped.inputs ? rule->stepped_gprs : 0; gprs; gprs &= gprs - 1)
        add_label(p, GPR_AT(__builtin_ctz(gprs)), 8,
                  (struct label){p->stepped.inputs, p->stepped.nodes[0]});
    if (rule->traits & TRAIT_FLOATING && whole.inputs)
        add_label(p, MXCSR_AT, 1, whole);
    if (rule->operation == OP_SYSCALL) {
        memset(registers + GPR_AT(RAX), 0, 8 * sizeof *registers);
        memset(registers + GPR_AT(R11), 0, 8 * sizeof *registers);
    }
}

/* A register that is saved and restored has not passed through this function. */
static bool moves_by_stack(struct passage *p)
{
    const struct rule *rule = p->rule;
    const struct operand *from = &rule->inputs[0], *to = &rule->outputs[0];
    if (rule->operation != OP_MOVE || rule->stepped_gprs != 1 << RSP || from->size != 8 ||
        from->storage + to->storage != STORAGE_REGISTER + STORAGE_MEMORY ||
        to->where == GPR_AT(RSP) || !from->storage || !to->storage)
        return false;
    bool pushes = to->storage == STORAGE_MEMORY;
    struct label *saved = p->labels->registers + (pushes ? from : to)->where;
    uint64_t address = address_of(p, pushes ? to : from, 0);
    for (uint64_t done = 0, count; done < 8; done += count) {
        count = 8 - done;
        struct label *slot = labels_in_memory(p->labels, address + done, &count, pushes);
        if (slot)
            memcpy(pushes ? slot : saved + done, pushes ? saved + done : slot,
                   count * sizeof *slot);
        else if (!pushes)
            memset(saved + done, 0, count * sizeof *saved);
    }
    return true;
}

static void write_outputs(struct passage *p, bool has_secret_address, unsigned secret_flags)
{
    const struct rule *rule = p->rule;
    struct labels *labels = p->labels;
    uint32_t site = p->site - p->steps->secret.machine->report.table->sites;
    bool keeps_old = has_secret_address || (p->origins->fills.count && rule->operation != OP_ANY);
    struct label whole = {p->all.inputs, INPUT_NODE};
    if (rule->operation == OP_SECRET) {
        struct label each[8];
        uint64_t size = rule->outputs[0].size;
        input_set first = add_marked(&p->origins->inputs, INPUT_RANDOMNESS, 0, &size);
        for (unsigned at = 0; at < 8; at++)
            each[at] = (struct label){first == ALL_INPUTS ? first : first + at, INPUT_NODE};
        write_operand(p, &rule->outputs[0], each, (struct label){0});
    } else if (whole.inputs && only_copies(rule) && !p->everywhere && !keeps_old &&
               fits_vector(p, &rule->outputs[0])) {
        copy_outputs(p, site);
    } else if (whole.inputs && rule->operation != OP_NONE) {
        whole.node = computing_node(&labels->graph, site, labels->calls.context, &p->all);
        write_flags(p, (struct label){compute_outputs(p, whole, keeps_old), whole.node},
                    secret_flags);
    }
    label_fills(p->origins, whole);
    label_side_effects(p, whole);
}

void step_with_labels(struct steps *steps, const struct site *site, const struct rule *rule,
                      const struct shortcut *way, const uint64_t *words)
{
    struct origins *origins = steps->secret.machine->origins;
    struct passage p;
    p.origins = origins;
    p.labels = &origins->labels;
    p.steps = steps;
    p.site = site;
    p.rule = rule;
    p.words = words;
    if (origins->fills.count) /* from a window */
        label_fills(origins, (struct label){ALL_INPUTS, INPUT_NODE});
    unsigned secret_flags = steps->secret.cpu->flags;
    struct word_labels plain;
    if (read_word_labels(&plain, p.labels, steps, site, rule, words)) {
        if (steps->secret.machine->plane_count == 2 ||
            !step_shortly(&steps->secret, way, rule, words))
            step_in_any_planes(steps, site, rule, words);
        write_flags(&p, write_word_labels(&plain, steps->secret.machine, site, rule), secret_flags);
        return;
    }
    if (moves_by_stack(&p)) {
        step_in_any_planes(steps, site, rule, words);
        return;
    }
    read_passage(&p);

    step_in_any_planes(steps, site, rule, words);

    bool has_secret_address = site->access_count && follow_addresses(&p);
    note_origins(&p);
    if (site->flow != FLOW_REPEAT || words[site->accesses->enable_word])
        write_outputs(&p, has_secret_address, secret_flags);
}

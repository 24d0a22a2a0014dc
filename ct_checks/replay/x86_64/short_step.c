#include "short_step.h"

static bool is_word(const struct operand *operand)
{
    return !operand->storage || (operand->size <= 8 &&
                                 (!operand->widened || operand->widened == 8) && !operand->is_weak);
}

static bool is_whole_word(const struct operand *operand)
{
    return operand->size == 8 && operand->storage;
}

/* Whether public inputs make all its outputs, and the flags that it writes, public. */
static bool keeps_public(const struct rule *rule)
{
    switch (rule->operation) {
    case OP_NONE:
        return !rule->output_count;
    case OP_ANY:
        return rule->outputs[0].storage != STORAGE_MEMORY;
    case OP_MULTIPLY:
    case OP_MULTIPLY_SIGNED:
        return true;
    case OP_SHIFT_LEFT:
    case OP_SHIFT_RIGHT:
    case OP_SHIFT_SIGNED: /* a count of 0 keeps the flags */
        return rule->output_count == 1 && rule->inputs[1].storage == STORAGE_CONSTANT &&
               rule->inputs[1].value_at == NO_VALUE && rule->constant & 31;
    default:
        return rule->output_count <= 1 &&
               ((rule->operation >= OP_MOVE && rule->operation <= OP_XOR) ||
                rule->operation == OP_SIGN_EXTEND || rule->operation == OP_LOAD_ADDRESS);
    }
}

static bool is_simple(const struct site *site, const struct rule *rule)
{
    if (site->flow == FLOW_REPEAT || site->access_count > 1 ||
        (site->access_count && !is_plain_access(site->accesses)))
        return false;
    if (rule->traits & ~(TRAIT_BRANCHES | TRAIT_LINEAR | TRAIT_UNLISTED) || rule->target.storage ||
        rule->timed[0].storage || rule->mask.storage || rule->unselected.storage ||
        rule->stepped_gprs || rule->allocation_sizes || rule->written_gprs >> RSP & 1)
        return false;
    return rule->input_count <= 2 && is_word(&rule->inputs[0]) && is_word(&rule->inputs[1]) &&
           rule->output_count <= 2 && is_word(&rule->outputs[0]) && is_word(&rule->outputs[1]) &&
           rule->outputs[1].storage != STORAGE_MEMORY && keeps_public(rule);
}

static enum shortcut_kind kind_of(const struct site *site, const struct rule *rule)
{
    const struct operand *inputs = rule->inputs;
    if (!is_simple(site, rule))
        return SHORT_NEVER;
    if (rule->traits & ~TRAIT_LINEAR || !rule->output_count)
        return SHORT_PUBLIC;
    if (rule->operation == OP_MOVE && !inputs[1].storage && !rule->flags_read)
        return SHORT_MOVE;
    if (!is_whole_word(&inputs[0]) || !is_whole_word(&rule->outputs[0]))
        return SHORT_PUBLIC;
    if (rule->operation == OP_ADD)
        return SHORT_SUM;
    bool has_constant =
        inputs[0].storage == STORAGE_CONSTANT || inputs[1].storage == STORAGE_CONSTANT;
    return rule->operation == OP_MULTIPLY && is_whole_word(&inputs[1]) && !has_constant &&
                   !rule->flags_read
               ? SHORT_PRODUCT
               : SHORT_PUBLIC;
}

static uint64_t mask_in(const struct operand *operand, enum storage storage)
{
    return operand->storage == storage ? size_mask(operand->size) : 0;
}

static uint16_t register_of(const struct operand *operand)
{
    return operand->storage == STORAGE_REGISTER ? operand->where : 0;
}

static void plan_flags(struct shortcut *way, const struct rule *rule)
{
    /* adox is the one addition that carries through OF. */
    unsigned secret = way->kind == SHORT_MOVE       ? 0
                      : rule->flags_read == FLAG_OF ? FLAG_OF
                                                    : ALL_FLAGS;
    way->flags_read = rule->flags_read;
    way->flags_if_secret = (secret & rule->flags_computed) | rule->flags_undefined;
    if (rule->flags_computed | rule->flags_constant | rule->flags_undefined)
        way->flags_replaced = rule->flags_computed | rule->flags_constant | ALL_SETTLED;
}

void plan_shortcut(struct shortcut *way, const struct site *site, const struct rule *rule)
{
    way->kind = kind_of(site, rule);
    if (way->kind == SHORT_NEVER)
        return;
    way->is_linear = rule->traits & TRAIT_LINEAR && rule->inputs[0].storage == STORAGE_REGISTER;
    way->branches = rule->traits & TRAIT_BRANCHES;
    way->written_gprs = rule->written_gprs;
    plan_flags(way, rule);

    way->has_access = site->access_count;
    way->address_word = site->accesses->address_word;
    way->base_at = register_of(&rule->addresses->base);
    way->base = mask_in(&rule->addresses->base, STORAGE_REGISTER);
    way->index_at = register_of(&rule->addresses->index);
    way->index = mask_in(&rule->addresses->index, STORAGE_REGISTER);
    for (unsigned n = 0; n < 2; n++) {
        const struct operand *input = &rule->inputs[n], *output = &rule->outputs[n];
        way->input_at[n] = register_of(input);
        way->from_register[n] = mask_in(input, STORAGE_REGISTER);
        way->from_memory[n] = mask_in(input, STORAGE_MEMORY);
        if (input->storage == STORAGE_MEMORY)
            way->loaded_size = input->size;
        way->output_at[n] = register_of(output);
        way->to_register[n] = mask_in(output, STORAGE_REGISTER);
        way->cleared[n] = way->to_register[n] && output->widened ? ~0ULL : way->to_register[n];
    }
    way->to_memory = mask_in(&rule->outputs[0], STORAGE_MEMORY);
    way->writes_memory = way->to_memory;
}

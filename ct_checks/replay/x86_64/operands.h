/* Reading and writing the taint of an instruction's operands. */
#ifndef ISOTRACE_X86_64_OPERANDS_H
#define ISOTRACE_X86_64_OPERANDS_H

#include "cpu.h"

union vector {
    uint8_t bytes[VECTOR_BYTES + 8];
    uint64_t words[VECTOR_BYTES / 8 + 1];
};

/* Operands of any size up to VECTOR_BYTES, in any storage. */
void read_taint(struct step *step, const struct operand *operand, union vector *taint);
void read_value(const struct step *step, const struct operand *operand, union vector *value);
void write_taint(const struct step *step, const struct operand *operand, const union vector *taint);

/* Operands of any size at all. */
bool is_secret(struct step *step, const struct operand *operand);
void fill_taint(const struct step *step, const struct operand *operand, bool secret);

/* The address of one lane, with the bits of it that are secret. */
struct bits lane_bits(const struct step *step, unsigned access_number, unsigned lane);

/* A public address whose operand lies within one page. */
static inline bool is_simple_memory(const struct step *step, const struct operand *operand)
{
    struct bits address = step->touches[operand->where].address;
    return !address.taint && !step->touches[operand->where].may_load_secret &&
           address.value % SHADOW_PAGE + operand->size <= SHADOW_PAGE;
}

/* The fast paths for operands of 1 to 8 bytes. A value that was not recorded reads as 0. */
static inline __attribute__((always_inline)) struct bits read_bits(struct step *step,
                                                                   const struct operand *operand)
{
    if (operand->storage == STORAGE_NONE)
        return (struct bits){0, 0};
    uint64_t mask = size_mask(operand->size), taint = 0, value = 0;
    if (operand->storage == STORAGE_REGISTER) {
        taint = load_word(step->cpu->registers + operand->where) & mask;
    } else if (operand->storage == STORAGE_CONSTANT) {
        value = step->rule->constant;
    } else if (is_simple_memory(step, operand)) {
        uint64_t address = step->touches[operand->where].address.value;
        const uint8_t *page = shadow_page(&step->plane->shadow, address, false);
        taint = page ? load_word(page + address % SHADOW_PAGE) & mask : 0;
        if (taint)
            note_read(step->plane, address, operand->size);
    } else {
        union vector slow;
        read_taint(step, operand, &slow);
        taint = slow.words[0] & mask;
    }
    if (operand->value_at != NO_VALUE)
        value = load_word((const uint8_t *)step->words + operand->value_at);
    step->met_taint |= taint;
    return (struct bits){value & mask, taint};
}

static inline __attribute__((always_inline)) void
write_bits(const struct step *step, const struct operand *operand, uint64_t taint)
{
    if (operand->storage == STORAGE_NONE)
        return;
    uint64_t mask = size_mask(operand->size);
    if (operand->storage == STORAGE_REGISTER) {
        merge_word(step->cpu->registers + operand->where, taint & mask,
                   operand->widened ? ~0ULL : mask);
    } else if (is_simple_memory(step, operand)) {
        uint64_t address = step->touches[operand->where].address.value;
        uint8_t *page = shadow_page(&step->plane->shadow, address, (taint & mask) != 0);
        if (page)
            merge_word(page + address % SHADOW_PAGE, taint, mask);
    } else {
        write_taint(step, operand, &(union vector){.words = {taint}});
    }
}

#endif
